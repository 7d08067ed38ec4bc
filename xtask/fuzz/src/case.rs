//! An input of the array targets: a notation, a dtype, a length and a serialized array.

use std::sync::{Arc, LazyLock};

use vortex_array_core::serde::ArrayNode;
use vortex_array_core::{
    DType, DecimalType, ExtensionType, Field, Nullability, PType, Result, TimeUnit,
};

use crate::{SESSION, operations, outline};

/// The dtypes that an input chooses from.
pub static DTYPES: LazyLock<Vec<DType>> = LazyLock::new(|| {
    let required = Nullability::NonNullable;
    let (text, integer) = (DType::Utf8(required), DType::Primitive(PType::I32, true.into()));
    let decimal = |digits| DType::Decimal(DecimalType::new(digits, 2).unwrap(), required);
    let fields = [Field::new("a", integer.clone()), Field::new("b", text.clone())];
    let others = [
        DType::Null,
        DType::Bool(required),
        DType::Binary(required),
        DType::Struct(fields.into(), required),
        DType::List(text.clone().into(), required),
        DType::FixedSizeList(integer.clone().into(), 3, required),
        DType::map(text.clone(), integer, false, required),
        ExtensionType::timestamp(TimeUnit::Nanoseconds, None, required).unwrap().into(),
        text,
    ];
    let ptypes = [&PType::SIGNED[..], &PType::UNSIGNED, &[PType::F16, PType::F32, PType::F64]];
    let primitives = ptypes.concat().into_iter().map(DType::from);
    let wide_integers = DType::Decimal(DecimalType::WIDEST_INTEGER, required);
    let decimals = [9, 38, 76].map(decimal).into_iter().chain([wide_integers]);
    let dtypes = decimals.chain(primitives).chain(others);
    dtypes.flat_map(|dtype| [dtype.with_nullability(Nullability::Nullable), dtype]).collect()
});

/// The serialized IDs, to which nodes refer by position.
static IDS: LazyLock<Vec<Arc<str>>> = LazyLock::new(|| {
    let mut ids = SESSION.arrays().serialized_ids();
    ids.sort();
    ids.into_iter().map(|id| id.as_str().into()).collect()
});

/// How an input spells its array.
#[derive(Clone, Copy, Debug)]
pub enum Notation {
    /// As files do.
    Message,
    /// Without offsets, so that a mutation can swap or nest whole encodings.
    Outline,
}

/// A serialized array, with what its parent would say of it.
#[derive(Debug)]
pub struct Case {
    /// A position in [`DTYPES`].
    pub dtype: usize,
    /// The number of rows.
    pub len: usize,
    /// The array.
    pub node: ArrayNode,
}

impl Case {
    /// The case that an input spells, if any.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (&[notation, dtype], rest) = bytes.split_first_chunk()?;
        let (len, mut rest) = rest.split_first_chunk()?;
        let node = if notation == Notation::Message as u8 {
            ArrayNode::from_message(&rest.to_vec().into(), &IDS, SESSION.limits()).ok()?
        } else {
            outline::parse(&mut rest, &IDS, SESSION.limits().max_nesting)?
        };
        let len = u64::from_le_bytes(*len) as usize;
        Some(Self { dtype: usize::from(dtype) % DTYPES.len(), len, node })
    }

    /// The input that spells this case.
    ///
    /// # Errors
    ///
    /// If the array is too large for the notation.
    pub fn to_bytes(&self, notation: Notation) -> Result<Vec<u8>> {
        let mut bytes = vec![notation as u8, self.dtype as u8];
        bytes.extend((self.len as u64).to_le_bytes());
        match notation {
            Notation::Message => bytes.extend(self.node.to_message(&mut IDS.clone())?.to_bytes()),
            Notation::Outline => outline::write(&self.node, &IDS, &mut bytes)?,
        }
        Ok(bytes)
    }

    /// Deserializes the array, and runs every operation on it.
    pub fn exercise(&self) {
        if let Ok(array) = SESSION.deserialize(&self.node, &DTYPES[self.dtype], self.len) {
            operations::run_all(&array);
        }
    }
}
