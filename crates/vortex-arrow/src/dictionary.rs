//! Builds Arrow dictionaries.

use arrow_array::types::ArrowDictionaryKeyType;
use arrow_array::{ArrayRef, DictionaryArray, PrimitiveArray, downcast_integer};
use arrow_buffer::ArrowNativeType;
use arrow_schema::DataType;
use vortex_array_core::{Error, ErrorKind, Result, Validity, Width, Words, bail};

use crate::buffers::{nulls, scalars, shared};

/// A dictionary array of unsigned codes. Those of valid rows must lie within the values.
pub(crate) fn assemble(
    codes: &Words,
    validity: &Validity,
    key: &DataType,
    values: ArrayRef,
) -> Result<ArrayRef> {
    macro_rules! assemble_with {
        ($key:ty) => {
            assemble_with::<$key>(codes, validity, values)
        };
    }
    downcast_integer! {
        key => (assemble_with),
        _ => bail!("a dictionary has keys of type {key}"),
    }
}

fn assemble_with<K: ArrowDictionaryKeyType>(
    codes: &Words,
    validity: &Validity,
    values: ArrayRef,
) -> Result<ArrayRef> {
    let count = values.len();
    if K::Native::from_usize(count.saturating_sub(1)).is_none() {
        // Fewer rows at a time may do, so this is a limit rather than a mistake.
        let keys = K::DATA_TYPE;
        let message =
            format_args!("{count} distinct values are too many for dictionary keys of {keys}");
        return Err(Error::new(ErrorKind::Limit, message));
    }
    let keys = codes.resize(Width::ALL[size_of::<K::Native>().ilog2() as usize], true);
    let keys = PrimitiveArray::<K>::new(scalars(keys.bytes()), nulls(validity));
    shared(DictionaryArray::try_new(keys, values))
}
