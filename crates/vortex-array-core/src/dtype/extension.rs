//! Extension dtypes, and the three temporal ones that Vortex defines.

use std::fmt;
use std::sync::Arc;

use crate::{DType, Error, Nullability, PType, Result};

/// What a date, time or timestamp counts. The discriminants are the bytes that files store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the variants are the units' names")]
pub enum TimeUnit {
    Nanoseconds,
    Microseconds,
    Milliseconds,
    Seconds,
    Days,
}

impl TimeUnit {
    const NAMED: [(Self, &str); 5] = [
        (Self::Nanoseconds, "ns"),
        (Self::Microseconds, "us"),
        (Self::Milliseconds, "ms"),
        (Self::Seconds, "s"),
        (Self::Days, "days"),
    ];

    /// How many of this unit make a day.
    pub fn per_day(self) -> i64 {
        match self {
            Self::Nanoseconds => 86_400_000_000_000,
            Self::Microseconds => 86_400_000_000,
            Self::Milliseconds => 86_400_000,
            Self::Seconds => 86_400,
            Self::Days => 1,
        }
    }
}

/// An ID and metadata that give a meaning to a storage dtype.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ExtensionType {
    id: Arc<str>,
    storage: DType,
    metadata: Arc<[u8]>,
}

impl ExtensionType {
    /// The ID of dates, counted from 1970-01-01.
    pub const DATE: &str = "vortex.date";
    /// The ID of times of day, counted from midnight.
    pub const TIME: &str = "vortex.time";
    /// The ID of timestamps, counted from the Unix epoch.
    pub const TIMESTAMP: &str = "vortex.timestamp";
    /// The ID of UUIDs, stored as lists of 16 bytes.
    pub const UUID: &str = "vortex.uuid";

    /// Creates any extension type.
    pub fn new(id: &str, storage: DType, metadata: &[u8]) -> Self {
        Self { id: id.into(), storage, metadata: metadata.into() }
    }

    /// Dates, in days or milliseconds.
    pub fn date(unit: TimeUnit, nullability: Nullability) -> Self {
        let ptype = if unit == TimeUnit::Days { PType::I32 } else { PType::I64 };
        Self::new(Self::DATE, DType::Primitive(ptype, nullability), &[unit as u8])
    }

    /// Times of day.
    pub fn time(unit: TimeUnit, nullability: Nullability) -> Self {
        let coarse = matches!(unit, TimeUnit::Seconds | TimeUnit::Milliseconds);
        let ptype = if coarse { PType::I32 } else { PType::I64 };
        Self::new(Self::TIME, DType::Primitive(ptype, nullability), &[unit as u8])
    }

    /// Timestamps, with or without a time zone.
    ///
    /// # Errors
    ///
    /// If the zone's name is longer than 65,535 bytes.
    pub fn timestamp(unit: TimeUnit, zone: Option<&str>, nullability: Nullability) -> Result<Self> {
        let zone = zone.unwrap_or_default().as_bytes();
        let len = u16::try_from(zone.len()).map_err(|_| Error::invalid("time zone too long"))?;
        let metadata = [&[unit as u8], &len.to_le_bytes()[..], zone].concat();
        Ok(Self::new(Self::TIMESTAMP, DType::Primitive(PType::I64, nullability), &metadata))
    }

    /// The extension's ID.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The dtype of the stored values, which also sets the nullability.
    pub fn storage(&self) -> &DType {
        &self.storage
    }

    /// The extension's own bytes.
    pub fn metadata(&self) -> &[u8] {
        &self.metadata
    }

    /// The unit of a date, time or timestamp.
    pub fn time_unit(&self) -> Option<TimeUnit> {
        let temporal = [Self::DATE, Self::TIME, Self::TIMESTAMP].contains(&self.id());
        let unit = self.metadata.first().filter(|_| temporal)?;
        TimeUnit::NAMED.get(usize::from(*unit)).map(|(unit, _)| *unit)
    }

    /// The time zone of a timestamp that has one.
    pub fn time_zone(&self) -> Option<&str> {
        let [_, low, high, zone @ ..] = self.metadata() else { return None };
        let zone = str::from_utf8(zone.get(..u16::from_le_bytes([*low, *high]).into())?).ok()?;
        (self.id() == Self::TIMESTAMP && !zone.is_empty()).then_some(zone)
    }

    pub(super) fn with_nullability(&self, nullability: Nullability) -> Self {
        Self { storage: self.storage.with_nullability(nullability), ..self.clone() }
    }
}

impl From<ExtensionType> for DType {
    fn from(extension: ExtensionType) -> Self {
        Self::Extension(Arc::new(extension))
    }
}

impl fmt::Display for ExtensionType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.id.trim_start_matches("vortex.");
        let unit = self.time_unit().map(|unit| TimeUnit::NAMED[unit as usize].1);
        match (unit, self.time_zone()) {
            (Some(unit), Some(zone)) => write!(f, "{name}({unit}, {zone})"),
            (Some(unit), None) => write!(f, "{name}({unit})"),
            (None, _) => write!(f, "{name}({})", self.storage.non_nullable()),
        }
    }
}
