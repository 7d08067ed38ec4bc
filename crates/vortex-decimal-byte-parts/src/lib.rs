//! Wide decimals as 64-bit parts, with three wire formats behind one plugin.
