//! Arrow arrays and schemas to Vortex arrays and back.
