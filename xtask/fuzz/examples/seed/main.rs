//! Fills `corpus/` with small valid inputs for each target.

mod rows;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use vortex_array_core::edition::{self, Edition};
use vortex_array_core::{Array, DType, Field, Plain, Result, Scalar};
use vortex_btrblocks::BtrBlocksCompressorBuilder;
use vortex_encodings as encodings;
use vortex_entropy::{Matches, Parse, Recent};
use vortex_file::WriteOptions;
use vortex_hex::{Case as LetterCase, Hex, Pieces, Positions, Spelling};
use vxc_fuzz::{BINNED, Case, DECIMAL, DTYPES, Notation, SESSION, STRINGS};

use crate::rows::{SHAPES, STYLES, rows};

const PACKAGE: &str = env!("CARGO_MANIFEST_DIR");
const MAX_SEED_BYTES: usize = 16 << 10;

/// Less than one block of rows, and more.
const LENGTHS: [usize; 2] = [70, 1100];

static EDITIONS: [&Edition; 4] =
    [&edition::CORE_2025_05_0, &edition::PREVIEW_2026_11_0, &edition::VXC_2026_12_1, NEWEST];
static NEWEST: &Edition = &edition::VXC_2027_01_0;

/// The encodings that the compressor never chooses, or not for so few rows. Each refuses the rows
/// that it does not suit.
const BY_HAND: &[fn(&Plain) -> Result<Array>] = &[
    |rows| rows.clone().into_array(),
    |rows| encodings::AlpRd::encode_with(rows, &mut keep),
    encodings::ByteBool::encode,
    |rows| encodings::Chunked::array(rows.dtype().clone(), vec![rows.clone().into_array()?; 2]),
    |rows| encodings::DateTimeParts::encode(rows, &mut keep),
    |rows| encodings::Fsst::encode(rows, &mut keep),
    |rows| encodings::ListView::encode(rows, &mut keep),
    |rows| encodings::Masked::array(rows.clone().into_array()?, None),
    |rows| encodings::OnPair::encode(rows, 9, &mut keep),
    |rows| encodings::Pco::encode(rows, &mut keep),
    |rows| encodings::Rle::encode(rows, &mut keep),
    |rows| Matches::encode(rows, &Parse::new(rows, 2)?, &mut keep),
    |rows| Recent::encode(rows, &mut keep),
    encodings::VarBinView::encode,
    |rows| {
        let narrow = Plain::primitive(vec![3_i8; rows.len()]).into_array()?;
        encodings::Widen::array(rows.dtype().clone(), narrow)
    },
    |rows| encodings::ZigZag::encode_with(rows, &mut keep),
    |rows| vortex_decimal_factored::Differences::encode_with(rows, &mut keep),
    |rows| encodings::Zstd::encode(rows, 3, &mut keep),
    |rows| {
        let addresses = Plain::from_scalars(
            &DType::Binary(false.into()),
            &vec![Scalar::Bytes(vec![0xab; 20]); rows.len()],
        )?;
        let checksums = Plain::primitive(vec![-1_i64; rows.len()]).into_array()?;
        let spelling = Spelling::new("0x", LetterCase::Mixed)?;
        Hex::array(rows.dtype().clone(), spelling, addresses.into_array()?, Some(checksums))
    },
    |rows| Pieces::encode(rows, |len| [len / 2, len.div_ceil(2)].into_iter(), Plain::into_array),
    |rows| Positions::encode(rows, 2, Plain::into_array),
];

fn keep(_slot: &'static str, child: Plain) -> Result<Array> {
    child.into_array()
}

fn main() -> Result<()> {
    let reached = seed_arrays()?;
    seed_files()?;
    seed_text()?;
    for id in SESSION.arrays().serialized_ids() {
        if !reached.contains(id.as_str()) {
            println!("no seed of an array has {id}");
        }
    }
    Ok(())
}

/// Keeps one array for each dtype and tree of encodings, and returns the IDs in them.
fn seed_arrays() -> Result<BTreeSet<String>> {
    let mut seen = BTreeSet::new();
    for (array, edition) in arrays()? {
        let Some(dtype) = DTYPES.iter().position(|dtype| dtype == array.dtype()) else { continue };
        let Ok(node) = SESSION.serialize(&array, &edition.permitted()) else { continue };
        let ids: Vec<_> = node.walk().map(|node| node.id.to_string()).collect();
        if array.nbytes() > MAX_SEED_BYTES || !seen.insert((dtype, ids)) {
            continue;
        }
        let (case, name) = (Case { dtype, len: array.len(), node }, seen.len());
        for notation in [Notation::Message, Notation::Outline] {
            save("array", &format!("{name}-{notation:?}"), &case.to_bytes(notation)?)?;
        }
        for family in [DECIMAL, BINNED, STRINGS].into_iter().filter(|family| family.has(&case)) {
            save(family.target, &name.to_string(), &case.to_bytes(Notation::Outline)?)?;
        }
    }
    Ok(seen.into_iter().flat_map(|(_, ids)| ids).collect())
}

fn arrays() -> Result<Vec<(Array, &'static Edition)>> {
    let mut arrays = Vec::new();
    for dtype in DTYPES.iter() {
        let few = rows(dtype, SHAPES[7], STYLES[0], LENGTHS[0])?;
        let by_hand = BY_HAND.iter().filter_map(|encode| encode(&few).ok());
        arrays.extend(by_hand.map(|array| (array, NEWEST)));
        for (len, shape) in LENGTHS.into_iter().flat_map(|len| SHAPES.map(|shape| (len, shape))) {
            let has_strings =
                matches!(dtype.element().unwrap_or(dtype), DType::Utf8(_) | DType::Binary(_));
            let other_styles =
                STYLES[1..].iter().filter(|_| has_strings).map(|&style| (style, NEWEST));
            for (style, edition) in
                EDITIONS.map(|edition| (STYLES[0], edition)).into_iter().chain(other_styles)
            {
                let compressor = compressor(edition).retain_allowed_encodings(&edition.permitted());
                let array = compressor.build()?.compress(&rows(dtype, shape, style, len)?)?;
                // Some encodings are chosen only for the children of others.
                arrays.extend(array.slots().iter().map(|(_, child)| (child.clone(), edition)));
                arrays.push((array, edition));
            }
        }
    }
    Ok(arrays)
}

/// Pco and zstd would hide most other encodings, so only one edition gets them.
fn compressor(edition: &Edition) -> BtrBlocksCompressorBuilder {
    let builder = BtrBlocksCompressorBuilder::default();
    if edition.name() == edition::PREVIEW_2026_11_0.name() { builder.compact() } else { builder }
}

fn seed_files() -> Result<()> {
    for (index, dtype) in DTYPES.iter().enumerate() {
        let fields = [Field::new("a", dtype.clone()), Field::new("b", DTYPES[index / 2].clone())];
        let table = DType::Struct(fields.into(), (index % 5 == 0).into());
        for (turn, edition) in (index..).zip(EDITIONS) {
            let dtype = if turn % 4 == 0 { dtype } else { &table };
            // An old edition refuses some dtypes.
            let (shape, style) = (SHAPES[turn % SHAPES.len()], STYLES[turn % STYLES.len()]);
            if let Ok(bytes) = file(&rows(dtype, shape, style, 100)?, edition) {
                save("file", &format!("{index}-{}", edition.name()), &bytes)?;
            }
        }
    }
    save_fixtures(&Path::new(PACKAGE).join("../../fixtures"))
}

/// A byte of options, and then a line for each row.
fn seed_text() -> Result<()> {
    let columns = SHAPES.into_iter().flat_map(|shape| STYLES.map(|style| (shape, style)));
    for (options, (shape, style)) in (0_u8..).zip(columns) {
        let lines: Vec<_> = (0..100).map(|row| style(shape(row))).collect();
        save("text", &options.to_string(), &[&[options], lines.join("\n").as_bytes()].concat())?;
    }
    Ok(())
}

fn file(rows: &Plain, edition: &'static Edition) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let options = WriteOptions::new().with_edition(edition).with_compressor(compressor(edition));
    let mut writer = options.with_chunk_rows(64).writer(&mut bytes, rows.dtype().clone())?;
    writer.write(rows)?;
    writer.finish()?;
    Ok(bytes)
}

fn save_fixtures(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            save_fixtures(&path)?;
        } else if path.extension().is_some_and(|extension| extension == "vortex") {
            let name: Vec<_> =
                path.iter().rev().take(2).map(|part| part.to_string_lossy()).collect();
            save("file", &name.join("-"), &fs::read(&path)?)?;
        }
    }
    Ok(())
}

fn save(target: &str, name: &str, bytes: &[u8]) -> Result<()> {
    let folder = Path::new(PACKAGE).join("corpus").join(target);
    fs::create_dir_all(&folder)?;
    Ok(fs::write(folder.join(name), bytes)?)
}
