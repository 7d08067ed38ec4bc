//! The IDs of layouts.

pub(crate) const FLAT: &str = "vortex.flat";
pub(crate) const CHUNKED: &str = "vortex.chunked";
pub(crate) const STRUCT: &str = "vortex.struct";
pub(crate) const DICT: &str = "vortex.dict";
pub(crate) const SHARED_DICT: &str = "vxc.shared_dict";
pub(crate) const STATS: &str = "vortex.stats";
pub(crate) const ZONED: &str = "vortex.zoned";
pub(crate) const INDEXED: &str = "vxc.indexed";
pub(crate) const PREDICTED: &str = vortex_predicted::LAYOUT_ID;
pub(crate) const PREDICTED_V2: &str = vortex_predicted::LAYOUT_V2_ID;
