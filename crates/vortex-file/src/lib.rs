//! A streaming writer and a scanning reader of Vortex files.
