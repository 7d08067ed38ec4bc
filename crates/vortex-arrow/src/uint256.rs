//! The Arrow extension type of unsigned 256-bit integers.

use arrow_array::{Array, FixedSizeBinaryArray};
use arrow_schema::extension::ExtensionType;
use arrow_schema::{ArrowError, DataType, Field};
use ethnum::u256;
use vortex_array_core::{Error, Plain, Sum, bail};

/// `vxc.uint256`: an integer from 0 to 2^256 - 1 as 32 big-endian bytes, whose order is thus that
/// of the numbers. It has 78 digits, which no Arrow decimal holds.
///
/// ```
/// use vortex_arrow::UInt256;
///
/// let field = UInt256::field("allowance", true);
/// assert!(UInt256::marks(&field));
/// assert_eq!(field.data_type(), &UInt256::STORAGE);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct UInt256;

impl UInt256 {
    /// The Arrow type that holds the bytes.
    pub const STORAGE: DataType = DataType::FixedSizeBinary(32);

    /// A field of this type.
    pub fn field(name: impl Into<String>, nullable: bool) -> Field {
        Field::new(name, Self::STORAGE, nullable).with_extension_type(Self)
    }

    /// Whether a field has this type.
    pub fn marks(field: &Field) -> bool {
        field.extension_type_name() == Some(Self::NAME) && *field.data_type() == Self::STORAGE
    }

    /// The numbers in an array of this type.
    ///
    /// # Panics
    ///
    /// If its values do not have 32 bytes.
    pub fn values(array: &FixedSizeBinaryArray) -> impl Iterator<Item = Option<u256>> {
        assert_eq!(*array.data_type(), Self::STORAGE);
        array.iter().map(|bytes| bytes?.first_chunk().copied().map(u256::from_be_bytes))
    }

    /// The number in 32 stored bytes, as a term of a sum.
    ///
    /// # Errors
    ///
    /// If there are more or fewer.
    #[inline]
    pub fn term(bytes: &[u8]) -> Result<Sum, Error> {
        let (&[d, c, b, a], []) = bytes.as_chunks() else {
            bail!("a uint256 has {} bytes, not 32", bytes.len());
        };
        Ok(Sum::from_limbs([a, b, c, d, [0; 8], [0; 8]].map(u64::from_be_bytes)))
    }

    /// The exact sum of the valid rows of a stored column, unless it has none.
    ///
    /// # Errors
    ///
    /// If they are not of 32 bytes each.
    pub fn sum(rows: &Plain) -> Result<Option<Sum>, Error> {
        let mut valid =
            rows.strings()?.iter().enumerate().filter(|(row, _)| rows.validity().is_valid(*row));
        valid.try_fold(None, |sum: Option<Sum>, (_, bytes)| {
            Ok(Some(sum.unwrap_or_default() + Self::term(bytes)?))
        })
    }

    /// The array of some numbers.
    pub fn array(values: impl IntoIterator<Item = Option<u256>>) -> FixedSizeBinaryArray {
        let words = values.into_iter().map(|value| value.map(u256::to_be_bytes));
        FixedSizeBinaryArray::try_from_sparse_iter_with_size(words, 32).expect("each has 32 bytes")
    }
}

impl ExtensionType for UInt256 {
    const NAME: &'static str = "vxc.uint256";
    type Metadata = ();

    fn metadata(&self) -> &() {
        &()
    }

    /// Empty rather than absent, as other Arrow libraries write it.
    fn serialize_metadata(&self) -> Option<String> {
        Some(String::new())
    }

    fn deserialize_metadata(_: Option<&str>) -> Result<(), ArrowError> {
        Ok(())
    }

    fn supports_data_type(&self, data_type: &DataType) -> Result<(), ArrowError> {
        if *data_type == Self::STORAGE {
            return Ok(());
        }
        let message = format!("{} is stored as {}, not {data_type}", Self::NAME, Self::STORAGE);
        Err(ArrowError::InvalidArgumentError(message))
    }

    fn try_new(data_type: &DataType, (): ()) -> Result<Self, ArrowError> {
        Self.supports_data_type(data_type).map(|()| Self)
    }
}
