//! A timestamp is `(days * 86400 + seconds) * units per second + subseconds`.

use std::ops::Range;

use vortex_array_core::arrays::slot_ptype;
use vortex_array_core::{
    Array, ArrayId, ArrayView, DType, Deserializer, EncodeChild, ExtensionType, PType, Plain,
    Reader, Result, Serialized, Slots, TimeUnit, VTable, Validity, Word, bail, ensure, vectorized,
};

const SECONDS_PER_DAY: i64 = 86_400;

/// `vortex.datetimeparts`: timestamps as days, seconds and parts of a second.
#[derive(Clone, Copy, Debug)]
pub struct DateTimeParts;

#[derive(Clone, PartialEq, prost::Message)]
struct Metadata {
    #[prost(uint32, tag = "1")]
    days_ptype: u32,
    #[prost(uint32, tag = "2")]
    seconds_ptype: u32,
    #[prost(uint32, tag = "3")]
    subseconds_ptype: u32,
}

impl DateTimeParts {
    /// The slot of the days since the epoch. It has the validity.
    pub const DAYS: &str = "days";
    /// The slot of the seconds within the day.
    pub const SECONDS: &str = "seconds";
    /// The slot of the units within the second.
    pub const SUBSECONDS: &str = "subseconds";

    /// Whether a dtype is a timestamp, which alone can be split.
    pub fn supports(dtype: &DType) -> bool {
        units_per_second(dtype).is_ok()
    }

    /// Splits timestamps. `child` may narrow each part.
    ///
    /// # Errors
    ///
    /// If the rows are not timestamps, or `child` fails.
    pub fn encode(plain: &Plain, child: EncodeChild<'_>) -> Result<Array> {
        let per_second = units_per_second(plain.dtype())?;
        let mut moments = plain.words()?.as_slice::<i64>().to_vec();
        plain.validity().fill_nulls(&mut moments);
        let (mut seconds, mut subseconds) = (vec![0; plain.len()], vec![0; plain.len()]);
        for ((moment, second), subsecond) in
            moments.iter_mut().zip(&mut seconds).zip(&mut subseconds)
        {
            // Rounding toward zero keeps the products of decoding within 64 bits.
            let whole = *moment / per_second;
            *subsecond = (*moment % per_second) as i32;
            *second = (whole % SECONDS_PER_DAY) as i32;
            *moment = whole / SECONDS_PER_DAY;
        }
        let days =
            Plain::numbers(plain.dtype().storage().clone(), moments, plain.validity().clone())?;
        let slots = Slots::new()
            .with(Self::DAYS, child(Self::DAYS, days)?)
            .with(Self::SECONDS, child(Self::SECONDS, Plain::primitive(seconds))?)
            .with(Self::SUBSECONDS, child(Self::SUBSECONDS, Plain::primitive(subseconds))?);
        Array::new::<Self>(plain.dtype().clone(), plain.len(), (), slots)
    }
}

impl VTable for DateTimeParts {
    const ID: ArrayId = ArrayId::new("vortex.datetimeparts");
    type Data = ();

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        units_per_second(array.dtype())?;
        let days = array.slot(Self::DAYS)?.dtype();
        ensure!(days.is_integer(), "the days are {days}");
        let days = days.storage().with_nullability(array.dtype().nullability());
        array.check_slot(Self::DAYS, &days, array.len())?;
        array.check_integer_slot(Self::SECONDS, array.len())?;
        array.check_integer_slot(Self::SUBSECONDS, array.len()).map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        Ok(Serialized::of(&array).with_protobuf(&Metadata {
            days_ptype: slot_ptype(&array, Self::DAYS)?,
            seconds_ptype: slot_ptype(&array, Self::SECONDS)?,
            subseconds_ptype: slot_ptype(&array, Self::SUBSECONDS)?,
        }))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        node.expect_children(3)?;
        let Metadata { days_ptype, seconds_ptype, subseconds_ptype } = node.protobuf()?;
        let days = DType::Primitive(PType::from_wire(days_ptype)?, node.dtype().nullability());
        let slots = Slots::new()
            .with(Self::DAYS, node.child(0, &days, node.rows())?)
            .with(Self::SECONDS, node.primitive_child(1, seconds_ptype, node.rows())?)
            .with(Self::SUBSECONDS, node.primitive_child(2, subseconds_ptype, node.rows())?);
        node.build::<Self>((), slots)
    }

    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        array.slot(Self::DAYS)?.slice(rows)?.validity()
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        let per_second = units_per_second(array.dtype())?;
        let part = |name| array.slot(name)?.reader::<i64>();
        let mut days = part(Self::DAYS)?;
        let mut finer =
            [(part(Self::SECONDS)?, SECONDS_PER_DAY), (part(Self::SUBSECONDS)?, per_second)];
        let reader = Reader::new(move |start, out: &mut [i64]| {
            days.read(start, out)?;
            for (part, radix) in &mut finer {
                let (part, radix) = (part.block(start..start + out.len())?, *radix);
                vectorized!(for (out, &part) in out.iter_mut().zip(part) {
                    *out = out.wrapping_mul(radix).wrapping_add(part);
                });
            }
            Ok(())
        });
        Ok(Some(reader.convert(false)))
    }
}

fn units_per_second(dtype: &DType) -> Result<i64> {
    if let DType::Extension(extension) = dtype
        && extension.id() == ExtensionType::TIMESTAMP
        && dtype.ptype() == Some(PType::I64)
        && let Some(unit) = extension.time_unit().filter(|&unit| unit != TimeUnit::Days)
    {
        return Ok(unit.per_day() / SECONDS_PER_DAY);
    }
    bail!("{dtype} is no timestamp")
}
