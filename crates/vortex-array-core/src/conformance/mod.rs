//! The tests that every encoding has to pass, built in or not. It needs the cargo feature
//! `conformance`.
//!
//! [`check_encoding`] is the whole suite in one call. Give it a session that has the encoding, the
//! dtypes to try, and a function that encodes rows, or returns `None` for rows that do not suit it.
//!
//! ```
//! use vortex_array_core::{PType, Session, conformance};
//!
//! let session = Session::new();
//! conformance::check_encoding(&session, &[PType::I16.into()], |rows| {
//!     rows.clone().into_array().map(Some)
//! });
//! ```
//!
//! These functions are for tests: they panic on the first failure, and say what failed on which rows.

mod column;
mod damage;
mod dice;
mod operations;
mod shape;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use self::column::Column;
pub use self::damage::check_damaged;
pub use self::operations::check_array;
pub use self::shape::Shape;
use crate::serde::ArrayNode;
use crate::{Array, ArrayId, BLOCK, DType, Nullability, Permitted, Plain, Result, Session};

/// Encodes seeded columns of each dtype, with and without nulls, in every [`Shape`]. Each result
/// has to pass [`check_array`], and some of them [`check_damaged`].
///
/// # Panics
///
/// If a check fails, or `encode` fails or takes no column of some dtype.
#[track_caller]
pub fn check_encoding(
    session: &Session,
    dtypes: &[DType],
    mut encode: impl FnMut(&Plain) -> Result<Option<Array>>,
) {
    const COLUMNS_PER_SHAPE: usize = 2;
    // Damage costs hundreds of reads for each node, so only a few short arrays get it.
    const DAMAGED_LENGTHS: RangeInclusive<usize> = 5..=BLOCK + 1;
    const MAX_DAMAGED: usize = 3;
    for dtype in dtypes {
        let (mut encoded, mut damaged) = (false, BTreeSet::new());
        let shapes = Shape::ALL.iter().flat_map(|&shape| [shape; COLUMNS_PER_SHAPE]);
        for (seed, shape) in (0..).zip(shapes) {
            let dtype = dtype.with_nullability(Nullability::from(seed % 2 == 1));
            let column = Column { shape, ..Column::random(&dtype, seed) };
            in_case(format_args!("{column:?}"), || {
                let rows = column.rows();
                let Some(array) = encode(&rows).expect("encoding failed") else { return };
                check_array(session, &array, &rows);
                encoded = true;
                let tree = serialize(session, &array);
                if DAMAGED_LENGTHS.contains(&rows.len())
                    && damaged.len() < MAX_DAMAGED
                    && damaged.insert(Vec::from_iter(tree.walk().map(|node| node.id.clone())))
                {
                    check_damaged(session, &array);
                }
            });
        }
        assert!(encoded, "no column of {dtype} was encoded, so nothing was tested");
    }
}

/// Runs a check, and names the case if it panics.
#[track_caller]
fn in_case(case: impl Display, check: impl FnOnce()) {
    if let Err(panic) = catch_unwind(AssertUnwindSafe(check)) {
        let message = panic.downcast_ref::<String>().map(String::as_str);
        let message = message.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        panic!("{message}\nin {case}");
    }
}

/// The array in whichever wire format its plugin prefers among all that the session reads.
fn serialize(session: &Session, array: &Array) -> ArrayNode {
    fn forms(array: &Array) -> Vec<ArrayId> {
        let below = array.slots().iter().flat_map(|(_, child)| forms(child));
        below.chain(array.encoding().forms(array).unwrap()).collect()
    }
    let ids = session.arrays().serialized_ids();
    let permitted: Permitted = ids.into_iter().chain(forms(array)).collect();
    session.serialize(array, &permitted).expect("serializing failed")
}
