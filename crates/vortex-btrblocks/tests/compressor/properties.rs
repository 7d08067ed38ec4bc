//! What holds for any rows, whichever schemes run.

use proptest::prelude::*;
use vortex_array_core::serde::ArrayNode;
use vortex_array_core::{Limits, Permitted, Plain, Session, edition};
use vortex_btrblocks::{BtrBlocksCompressorBuilder, session};

use crate::common::{columns, seeded, short_extreme_columns};

/// Serializing fails if a scheme made an ID or a form that is not permitted.
fn write(rows: &Plain, builder: BtrBlocksCompressorBuilder, permitted: &Permitted) -> ArrayNode {
    let array =
        builder.retain_allowed_encodings(permitted).build().unwrap().compress(rows).unwrap();
    session().serialize(&array, permitted).unwrap()
}

/// The plain encodings, and any subset of the other IDs and forms.
fn permitted_sets() -> impl Strategy<Value = Permitted> {
    let all: Vec<_> = edition::VXC_2027_01_0.permitted().iter().collect();
    prop::collection::vec(prop::bool::weighted(0.7), all.len()).prop_map(move |kept| {
        let optional = all.iter().zip(kept).filter(|(_, kept)| *kept).map(|(id, _)| *id);
        optional.chain(Session::new().arrays().serialized_ids()).collect()
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_set_of_ids_is_enough_to_write_rows_and_get_them_back(
        column in prop_oneof![3 => columns(), 1 => short_extreme_columns()],
        permitted in permitted_sets(),
        compact in prop::bool::weighted(0.2),
    ) {
        let (rows, builder, mut ids) = (column.rows(), BtrBlocksCompressorBuilder::default(), Vec::new());
        let node = write(&rows, if compact { builder.compact() } else { builder }, &permitted);
        let message = node.to_message(&mut ids).unwrap().to_bytes();
        let node = ArrayNode::from_message(&message, &ids, &Limits::default()).unwrap();

        let array = session().deserialize(&node, rows.dtype(), rows.len()).unwrap();
        prop_assert!(array.decode().unwrap() == rows, "{array:?}");
    }

    #[test]
    fn only_the_values_decide_the_bytes(column in columns()) {
        // Building from scalars puts zeros under the nulls, and chooses another storage width.
        let rows = column.rows();
        let clean = Plain::from_scalars(rows.dtype(), &rows.scalars().collect::<Vec<_>>()).unwrap();
        let write = |rows| write(rows, BtrBlocksCompressorBuilder::default(), &edition::VXC_2027_01_0.permitted());
        prop_assert!(write(&rows) == write(&clean));
    }
}
