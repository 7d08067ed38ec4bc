//! What a null struct or list hides is in no buffer.

use std::sync::Arc;

use arrow_array::*;
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_data::ArrayData;
use arrow_schema::Field;
use vortex_array_core::{Plain, Validity};
use vortex_arrow::{dtype_of, from_arrow, to_arrow};

const SECRET: &str = "a secret";

fn leaks(data: &ArrayData) -> bool {
    let has_secret =
        |bytes: &[u8]| bytes.windows(SECRET.len()).any(|part| part == SECRET.as_bytes());
    data.buffers().iter().any(|buffer| has_secret(buffer)) || data.child_data().iter().any(leaks)
}

/// Each kind of parent around two rows, with the given nulls.
fn parents(child: &ArrayRef, nullable: bool, nulls: Option<NullBuffer>) -> [ArrayRef; 3] {
    let field = Arc::new(Field::new("item", child.data_type().clone(), nullable));
    let offsets = OffsetBuffer::from_lengths([1, 1]);
    [
        Arc::new(StructArray::new([field.clone()].into(), vec![child.clone()], nulls.clone())),
        Arc::new(ListArray::new(field.clone(), offsets, child.clone(), nulls.clone())),
        Arc::new(FixedSizeListArray::new(field, 1, child.clone(), nulls)),
    ]
}

#[test]
fn neither_import_nor_export_keeps_it() {
    let number = i64::from_le_bytes(SECRET.as_bytes().try_into().unwrap());
    let leaves: [ArrayRef; 3] = [
        Arc::new(StringArray::from(vec![SECRET, "shown"])),
        Arc::new(StringViewArray::from(vec![SECRET, "shown"])),
        Arc::new(Int64Array::from(vec![number, 1])),
    ];
    let nested = leaves.iter().flat_map(|leaf| parents(leaf, false, None));
    let shown = [false, true];
    for (child, nullable) in
        nested.chain(leaves.clone()).flat_map(|c| [(c.clone(), false), (c, true)])
    {
        let masked = parents(&child, nullable, Some(shown.as_slice().into()));
        for (masked, open) in masked.into_iter().zip(parents(&child, nullable, None)) {
            let data_type = masked.data_type();
            let dtype = dtype_of(&Field::new("", data_type.clone(), true)).unwrap();
            let unmasked = |rows: Plain| rows.retyped(dtype.clone(), Validity::ALL_VALID).unwrap();
            let imported = unmasked(from_arrow(&masked, &dtype).unwrap());
            assert!(!leaks(&to_arrow(&imported, data_type).unwrap().to_data()), "{data_type}");

            let stored = from_arrow(&open, &dtype).unwrap();
            let stored = stored.retyped(dtype.clone(), shown.into_iter().collect()).unwrap();
            let exported = to_arrow(&stored, data_type).unwrap();
            assert!(*exported == *masked && !leaks(&exported.to_data()), "{data_type}");
        }
    }
}
