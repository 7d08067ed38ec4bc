//! A guide to adding an encoding, and to changing it later without breaking a reader. It uses public
//! API only. Read it from the top, and run it with
//! `cargo run -p vortex-btrblocks --example evolve_an_encoding`.
//!
//! The data are synthetic `i64` columns whose values share a factor. A first release divides out
//! powers of ten. A second one divides out any factor, which the first wire format cannot hold.
//!
//! The built-in schemes evolve in the same way. Under the edition `vxc2026.12.1`, `decimal.affine`
//! replaces `decimal.factored`, and under any older one it is dropped before it can. The crate's
//! README lists that chain.

use std::ops::Range;

use vortex_array_core::edition::{self, Member};
use vortex_array_core::serde::ArrayNode;
use vortex_array_core::{
    Array, ArrayId, ArrayPlugin, ArrayView, DType, DecimalType, Deserializer, Edition, Error,
    ErrorKind, Interval, Limits, PType, Permitted, Plain, Reader, Result, Serialized, Session,
    Slots, VTable, Validity, Word, bail, conformance, ensure, i256, prost,
};
use vortex_btrblocks::schemes::BitPackingScheme;
use vortex_btrblocks::{BtrBlocksCompressorBuilder, Cascade, Input, Output, Scheme, SchemeId};
use vortex_decimal_byte_parts::{DecimalByteParts, DecimalBytePartsArray, DecimalBytePartsPlugin};

// Step 1: an encoding.
//
// An array is a dtype, a length, the encoding's own data, and children in slots. Here the data is the
// factor, and the one child holds the quotients, in whatever encoding suits them.

/// `row = quotient * factor`
struct Scaled;

const QUOTIENTS: &str = "quotients";

impl Scaled {
    fn array(factor: i64, quotients: Array) -> Result<Array> {
        let (dtype, len) = (quotients.dtype().clone(), quotients.len());
        Array::new::<Self>(dtype, len, factor, Slots::new().with(QUOTIENTS, quotients))
    }

    /// The array of a node, once its factor is known.
    fn restore(node: &Deserializer<'_>, factor: Option<i64>) -> Result<Array> {
        let Some(factor) = factor else { bail!("the metadata holds no factor") };
        node.expect_children(1)?;
        Self::array(factor, node.child(0, node.dtype(), node.rows())?)
    }
}

impl VTable for Scaled {
    const ID: ArrayId = ArrayId::new("acme.scaled");
    type Data = i64;

    // Every array passes through this, whether it was just built or came from untrusted bytes.
    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        ensure!(is_i64(array.dtype()), "{} is not i64", array.dtype());
        array.check_slot(QUOTIENTS, array.dtype(), array.len()).map(drop)
    }

    // The first wire format: the metadata is one byte, the exponent of a power of ten.
    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let factor = *array.data();
        let Some(exponent) = exponent_of(factor) else { bail!("{factor} is no power of ten") };
        Ok(Serialized::of(&array).with_metadata(vec![exponent]))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let [exponent] = *node.metadata() else { bail!("the metadata is not one byte") };
        Self::restore(node, 10_i64.checked_pow(exponent.into()))
    }

    // The quotients hold the nulls. Step 7 shows an encoding that holds them itself.
    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        array.slot(QUOTIENTS)?.slice(rows)?.validity()
    }

    // One block at a time, in the caller's memory. Decode, take, compare and sum all build on this.
    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        let factor = array.data().resize::<W>();
        let mut quotients = array.slot(QUOTIENTS)?.reader::<W>()?;
        Ok(Some(Reader::new(move |start, out| {
            quotients.read(start, out)?;
            out.iter_mut().for_each(|value| *value = value.wrapping_mul(factor));
            Ok(())
        })))
    }
}

fn is_i64(dtype: &DType) -> bool {
    matches!(dtype, DType::Primitive(PType::I64, _))
}

fn exponent_of(factor: i64) -> Option<u8> {
    (0..=18).find(|&exponent| 10_i64.pow(exponent.into()) == factor)
}

// Step 2: a scheme, which offers the encoding to the compressor, and an edition, which permits its ID.

#[derive(Debug)]
struct PowerOfTenScheme;

impl Scheme for PowerOfTenScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("acme.power_of_ten")
    }

    fn produces(&self) -> Vec<Output> {
        vec![Scaled::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        is_i64(dtype)
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        let common = common_factor(input.rows())?;
        let power = (1..=18).map(|exponent| 10_i64.pow(exponent)).rfind(|p| common % p == 0);
        power.map(|factor| divide(input.rows(), factor, cascade)).transpose()
    }
}

/// The greatest common divisor, or 1 if that is no positive `i64`.
fn common_factor(rows: &Plain) -> Result<i64> {
    fn gcd(a: u64, b: u64) -> u64 {
        if b == 0 { a } else { gcd(b, a % b) }
    }
    let magnitudes = rows.words()?.as_slice::<i64>().iter().map(|value| value.unsigned_abs());
    Ok(magnitudes.fold(0, gcd).try_into().unwrap_or(1).max(1))
}

/// The quotients go back into the cascade, where the built-in schemes pack them.
fn divide(rows: &Plain, factor: i64, cascade: &Cascade<'_>) -> Result<Array> {
    let quotients: Vec<_> = rows.words()?.as_slice::<i64>().iter().map(|v| v / factor).collect();
    let quotients = Plain::numbers(rows.dtype().clone(), quotients, rows.validity().clone())?;
    Scaled::array(factor, cascade.compress(quotients)?)
}

static FIRST_EDITION: Edition = Edition::extending(&edition::CORE_2026_08_3, "acme2027.01.0")
    .adding(&[(Member::Array, &[Scaled::ID.as_str()])]);

/// One release of a program: the plugins and the schemes that it was built with.
struct Release {
    session: Session,
    schemes: BtrBlocksCompressorBuilder,
}

impl Release {
    /// An encoding with one wire format is its own plugin.
    fn first() -> Self {
        let session = vortex_btrblocks::session();
        session.arrays().register(Scaled);
        Self {
            session,
            schemes: BtrBlocksCompressorBuilder::default().with_scheme(PowerOfTenScheme),
        }
    }

    fn write(&self, rows: &Plain, edition: &Edition) -> Result<ArrayNode> {
        let permitted = edition.permitted();
        let compressor = self.schemes.clone().retain_allowed_encodings(&permitted).build()?;
        self.session.serialize(&compressor.compress(rows)?, &permitted)
    }

    fn read(&self, node: &ArrayNode, like: &Plain) -> Result<Plain> {
        self.session.deserialize(node, like.dtype(), like.len())?.decode()
    }
}

fn multiples_of(factor: i64) -> Plain {
    Plain::primitive((0..4096).map(|row| row * row * 7919 % 4093 * factor).collect())
}

fn the_first_release_round_trips() -> Result<()> {
    let (release, rows) = (Release::first(), multiples_of(1_000_000));
    let node = release.write(&rows, &FIRST_EDITION)?;
    println!("The first release divides out a million:\n{node}");
    assert_eq!(&*node.id, "acme.scaled");
    assert_eq!(release.read(&node, &rows)?, rows);
    Ok(())
}

// Step 3: a fixture.
//
// Before you ship, keep some bytes that the release wrote, with the expected rows as code. Build the
// array by hand, so that tuning the compressor never changes them. From then on they are frozen.

const FIXTURE_IDS: [&str; 2] = ["acme.scaled", "vortex.primitive"];
const FIXTURE: &[u8] = include_bytes!("acme_scaled.array");

fn the_fixture_holds(release: &Release) -> Result<()> {
    let array = Scaled::array(1000, Plain::primitive(vec![5_i64, -2]).into_array()?)?;
    let mut ids = Vec::new();
    let node = release.session.serialize(&array, &FIRST_EDITION.permitted())?;
    let written = node.to_message(&mut ids)?.to_bytes();
    assert_eq!((&written[..], &ids[..]), (FIXTURE, &FIXTURE_IDS.map(Into::into)[..]));

    let node = ArrayNode::from_message(&FIXTURE.into(), &ids, &Limits::default())?;
    let rows = Plain::primitive(vec![5000_i64, -2000]);
    assert_eq!(release.read(&node, &rows)?, rows);
    Ok(())
}

// Step 4: a second wire format, behind a plugin.
//
// Times in whole hours are multiples of 3600. The array in memory can hold that factor, but one byte
// of exponent cannot, and bytes under a shipped ID never change their meaning. So the new format gets
// a new ID. A plugin owns both, writes the oldest that fits, and reads both into the same array.

/// The metadata is the factor, as eight little-endian bytes.
const SCALED_V2: ArrayId = ArrayId::new("acme.scaled.v2");

struct ScaledPlugin;

impl ArrayPlugin for ScaledPlugin {
    fn id(&self) -> ArrayId {
        Scaled::ID
    }

    fn serialized_ids(&self) -> Vec<ArrayId> {
        vec![Scaled::ID, SCALED_V2]
    }

    // The session refuses the result unless its ID is permitted.
    fn serialize(&self, array: &Array, _: &Permitted) -> Result<Serialized> {
        let view = array.view::<Scaled>().ok_or_else(|| Error::invalid("another encoding"))?;
        let factor = *view.data();
        if exponent_of(factor).is_some() {
            return <Scaled as VTable>::serialize(view);
        }
        Ok(Serialized::of(array).with_id(SCALED_V2).with_metadata(factor.to_le_bytes().into()))
    }

    fn deserialize(&self, node: &Deserializer<'_>) -> Result<Array> {
        if node.id() == Scaled::ID.as_str() {
            return <Scaled as VTable>::deserialize(node);
        }
        Scaled::restore(node, node.metadata().try_into().ok().map(i64::from_le_bytes))
    }
}

// Step 5: a scheme that replaces the first, and an edition that adds the new ID.
//
// The builder keeps both schemes. The edition first removes those whose IDs it lacks, and only then
// does one replace another. So the edition alone decides which runs.

#[derive(Debug)]
struct AnyFactorScheme;

impl Scheme for AnyFactorScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("acme.any_factor")
    }

    fn replaces(&self) -> Vec<SchemeId> {
        vec![PowerOfTenScheme.id()]
    }

    fn produces(&self) -> Vec<Output> {
        vec![Scaled::ID.into(), SCALED_V2.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        is_i64(dtype)
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        let factor = common_factor(input.rows())?;
        (factor > 1).then(|| divide(input.rows(), factor, cascade)).transpose()
    }
}

static SECOND_EDITION: Edition = Edition::extending(&FIRST_EDITION, "acme2027.06.0")
    .adding(&[(Member::Array, &[SCALED_V2.as_str()])]);

impl Release {
    /// The plugin takes the place of the bare encoding.
    fn second() -> Self {
        let Self { session, schemes } = Self::first();
        session.arrays().register(ScaledPlugin);
        Self { session, schemes: schemes.with_scheme(AnyFactorScheme) }
    }
}

fn old_and_new_readers_live_together() -> Result<()> {
    let (old, new, hours) = (Release::first(), Release::second(), multiples_of(3600));

    // While old readers remain, the new writer is pinned to their edition, and divides by 100.
    let pinned = new.write(&hours, &FIRST_EDITION)?;
    println!("The second release, pinned to the first edition:\n{pinned}");
    assert_eq!((&*pinned.id, &pinned.metadata[..]), ("acme.scaled", &[2][..]));
    assert_eq!(old.read(&pinned, &hours)?, hours);

    // The new edition lets it divide by 3600. An old reader refuses that, and never misreads it.
    let smaller = new.write(&hours, &SECOND_EDITION)?;
    println!("The second release, under the second edition:\n{smaller}");
    assert_eq!(&*smaller.id, "acme.scaled.v2");
    assert_eq!(new.read(&smaller, &hours)?, hours);
    assert_eq!(old.read(&smaller, &hours).unwrap_err().kind(), ErrorKind::Unsupported);

    // What fits the first format still gets it, so data needs no newer reader than it must.
    let millions = multiples_of(1_000_000);
    assert_eq!(old.read(&new.write(&millions, &SECOND_EDITION)?, &millions)?, millions);
    Ok(())
}

// Step 6: the same change in a built-in encoding.
//
// Decimal byte parts has three wire formats. Its `VTable` has handed all of them to the plugin, so a
// program that registers the bare encoding is told what to register instead.

fn byte_parts_need_their_plugin() -> Result<()> {
    let rows = Plain::decimal(vec![1_i128 << 70], DecimalType::new(38, 18)?, Validity::ALL_VALID)?;
    let array = DecimalBytePartsArray::encode(&rows)?;
    let (session, permitted) = (Session::new(), edition::PREVIEW_2026_11_0.permitted());

    session.arrays().register(DecimalByteParts);
    let error = session.serialize(&array, &permitted).unwrap_err();
    println!("With register(DecimalByteParts):\n{error}\n");
    assert!(error.to_string().contains("DecimalBytePartsPlugin"));

    session.arrays().register(DecimalBytePartsPlugin);
    let node = session.serialize(&array, &permitted)?;
    println!("With register(DecimalBytePartsPlugin):\n{node}");
    assert_eq!(session.deserialize(&node, rows.dtype(), rows.len())?.decode()?, rows);
    Ok(())
}

// Step 7: decimals, and a validity child.
//
// This encoding keeps decimals as 32-bit steps from their smallest value. Its child has no nulls, so
// the array needs a validity child of its own.

/// `row = least + step`
struct Stepped;

const STEPS: &str = "steps";

/// The metadata, through the `prost` that the core re-exports.
#[derive(Clone, PartialEq, prost::Message)]
#[prost(prost_path = "vortex_array_core::prost")]
struct SteppedMetadata {
    #[prost(sint64, tag = "1")]
    least: i64,
}

impl VTable for Stepped {
    const ID: ArrayId = ArrayId::new("acme.stepped");
    type Data = i64;

    // The core checks the validity slot, and the default `validity` reads it.
    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        ensure!(matches!(array.dtype(), DType::Decimal(..)), "{} is no decimal", array.dtype());
        array.check_slot(STEPS, &PType::U32.into(), array.len()).map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        Ok(Serialized::of(&array).with_protobuf(&SteppedMetadata { least: *array.data() }))
    }

    // The validity child comes last, and only if some row is null.
    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let slots = Slots::new().with(STEPS, node.child(0, &PType::U32.into(), node.rows())?);
        let SteppedMetadata { least } = node.protobuf()?;
        node.build::<Self>(least, slots.with_validity(node.validity_after(1)?))
    }

    // A decimal is read in any width, and a narrow word gets the low bits.
    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        let (least, mut steps) = (array.data().resize::<W>(), array.slot(STEPS)?.reader::<W>()?);
        Ok(Some(Reader::new(move |start, out| {
            steps.read(start, out)?;
            out.iter_mut().for_each(|value| *value = value.wrapping_add(least));
            Ok(())
        })))
    }

    // Values may exceed their precision, so without this a `decimal(18,2)` would decode as `i256`.
    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        array.slots().get(STEPS)?.bounds().map(|step| Some(step + i256::from(*array.data())))
    }
}

#[derive(Debug)]
struct SteppedScheme;

impl Scheme for SteppedScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("acme.stepped")
    }

    fn produces(&self) -> Vec<Output> {
        vec![Stepped::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        matches!(dtype, DType::Decimal(..))
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        let (rows, range) = (input.rows(), input.range());
        if range.signed_bits() > 64 || range.span_bits() > 32 {
            return Ok(None);
        }
        // Decimals arrive in the narrowest width that holds their values, whatever the precision.
        let (values, least) = (rows.words()?.to_buffer::<i64>(false), range.min().as_i64());
        let steps = Plain::primitive(values.iter().map(|value| (value - least) as u32).collect());
        let slots = Slots::new().with(STEPS, cascade.compress(steps)?);
        let slots = slots.with_validity(cascade.validity(rows)?);
        Array::new::<Stepped>(rows.dtype().clone(), rows.len(), least, slots).map(Some)
    }
}

// Step 8: the conformance suite, from the core's cargo feature `conformance`.
//
// One call holds every operation against plain rows, on columns of many shapes, and damages the
// serialized form. It takes any function that encodes, such as a compressor.

fn the_encoding_conforms() -> Result<()> {
    let session = vortex_btrblocks::session();
    session.arrays().register(Stepped);
    let builder = BtrBlocksCompressorBuilder::empty().with_scheme(SteppedScheme);
    let compressor = builder.with_scheme(BitPackingScheme).build()?;
    let dtype = DType::Decimal(DecimalType::new(18, 2)?, true.into());
    conformance::check_encoding(&session, &[dtype], |rows| {
        Ok(Some(compressor.compress(rows)?).filter(|array| array.id() == Stepped::ID))
    });
    Ok(())
}

fn main() -> Result<()> {
    the_first_release_round_trips()?;
    the_fixture_holds(&Release::first())?;
    old_and_new_readers_live_together()?;
    the_fixture_holds(&Release::second())?;
    byte_parts_need_their_plugin()?;
    the_encoding_conforms()
}

#[test]
fn the_guide_holds() -> Result<()> {
    main()
}
