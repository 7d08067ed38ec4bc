//! The kinds of relation, and their serialized form.

use flatbuffers::{FlatBufferBuilder, ForwardsUOffset, Vector, WIPOffset};
use vortex_array_core::word::{from_signed_bytes, to_signed_bytes};
use vortex_array_core::{Error, Result, Width, Word, bail, ensure, i256};

use crate::formula::{Formula, MAX_TERMS};
use crate::lookup::Lookup;
use crate::relation_generated::{
    RelationMetadata, RelationMetadataArgs, TermMetadata, TermMetadataArgs,
};
use crate::term::{Form, Term};

const ONE_VALUE: u8 = 0;
const LISTS: u8 = 1;
const FORMULA: u8 = 2;
const ONE_VALUE_BY_STORED_KEY: u8 = 3;
const LISTS_BY_STORED_KEY: u8 = 4;

/// The most columns of a key.
const MAX_KEYS: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Lookup(Lookup),
    Formula(Formula),
}

type Terms<'a> = Vector<'a, ForwardsUOffset<TermMetadata<'a>>>;

impl Kind {
    /// Whether a child has a row for each of the chunk's. Otherwise it is part of a table.
    pub(crate) fn is_per_row(&self, child: usize) -> bool {
        match self {
            Self::Lookup(lookup) => lookup.has_lists && child == 2,
            Self::Formula(_) => true,
        }
    }

    /// How many rows before its own a row depends on. `None` if it may be all of them.
    pub(crate) fn reach(&self) -> Option<usize> {
        match self {
            Self::Lookup(lookup) => lookup.multipliers.as_ref().map(|_| 0),
            Self::Formula(formula) if formula.running || !formula.keys.is_empty() => None,
            Self::Formula(formula) => {
                Some(formula.all_terms().any(|term| term.form != Form::Value).into())
            }
        }
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut out = FlatBufferBuilder::new();
        let (keys, mut args) = match self {
            Self::Lookup(Lookup { keys, has_lists, multipliers: None }) => {
                let kind = if *has_lists { LISTS } else { ONE_VALUE };
                (&keys[..], RelationMetadataArgs { kind, ..Default::default() })
            }
            Self::Lookup(Lookup { keys, has_lists, multipliers: Some(multipliers) }) => {
                let kind = if *has_lists { LISTS_BY_STORED_KEY } else { ONE_VALUE_BY_STORED_KEY };
                let term =
                    |(&key, &factor): (_, &i64)| Term::multiple(key, Form::Value, factor.into());
                let terms: Vec<_> = keys.iter().zip(multipliers).map(term).collect();
                let terms = write_terms(&mut out, &terms);
                (&[][..], RelationMetadataArgs { kind, terms, ..Default::default() })
            }
            Self::Formula(formula) => {
                let args = RelationMetadataArgs {
                    kind: FORMULA,
                    keys: None,
                    word_bits: formula.width.bits() as u16,
                    running: formula.running,
                    terms: write_terms(&mut out, &formula.terms),
                    alternatives: write_terms(&mut out, &formula.alternatives),
                };
                (&formula.keys[..], args)
            }
        };
        let indices = keys.iter().map(|&key| key as u32);
        args.keys = (!keys.is_empty()).then(|| out.create_vector_from_iter(indices));
        let root = RelationMetadata::create(&mut out, &args);
        out.finish_minimal(root);
        out.finished_data().to_vec()
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let metadata = flatbuffers::root::<RelationMetadata<'_>>(bytes)
            .map_err(|_| Error::invalid("the metadata of a prediction is malformed"))?;
        let keys = metadata.keys().unwrap_or_default();
        ensure!(keys.len() <= MAX_KEYS, "a key has {} columns, of at most {MAX_KEYS}", keys.len());
        let keys = keys.iter().map(|key| key as usize).collect();
        let width = match (metadata.kind(), metadata.word_bits()) {
            (kind @ (ONE_VALUE | LISTS), _) => {
                return Ok(Self::Lookup(Lookup {
                    keys,
                    has_lists: kind == LISTS,
                    multipliers: None,
                }));
            }
            (kind @ (ONE_VALUE_BY_STORED_KEY | LISTS_BY_STORED_KEY), _) => {
                let terms = read_terms(metadata.terms(), Width::W64)?;
                let is_plain = |term: &Term| term.is_multiple() && term.form == Form::Value;
                ensure!(
                    terms.len() <= MAX_KEYS && terms.iter().all(is_plain),
                    "a stored key is malformed"
                );
                return Ok(Self::Lookup(Lookup {
                    keys: terms.iter().map(|term| term.column).collect(),
                    has_lists: kind == LISTS_BY_STORED_KEY,
                    multipliers: Some(terms.iter().map(|term| term.multiplier.resize()).collect()),
                }));
            }
            (FORMULA, 64) => Width::W64,
            (FORMULA, 128) => Width::W128,
            (FORMULA, 256) => Width::W256,
            (FORMULA, bits) => bail!("a formula in words of {bits} bits is not defined"),
            (kind, _) => bail!("a prediction of kind {kind} is not defined"),
        };
        let (terms, alternatives) =
            (read_terms(metadata.terms(), width)?, read_terms(metadata.alternatives(), width)?);
        Ok(Self::Formula(Formula { width, keys, running: metadata.running(), terms, alternatives }))
    }
}

fn write_terms<'a>(
    out: &mut FlatBufferBuilder<'a>,
    terms: &[Term],
) -> Option<WIPOffset<Terms<'a>>> {
    let write = |term: &Term| {
        let mut integer = |value| (value != 1).then(|| out.create_vector(&to_signed_bytes(value)));
        let args = TermMetadataArgs {
            column: term.column as u32,
            form: term.form as u8,
            multiplier: integer(term.multiplier),
            unit: integer(term.unit),
            shift: term.shift,
            times: term.times.map(|column| column as u32),
            over: term.over.map(|column| column as u32),
        };
        TermMetadata::create(out, &args)
    };
    let tables: Vec<_> = terms.iter().map(write).collect();
    (!tables.is_empty()).then(|| out.create_vector(&tables))
}

fn read_terms(terms: Option<Terms<'_>>, width: Width) -> Result<Vec<Term>> {
    let terms = terms.unwrap_or_default();
    ensure!(
        terms.len() <= MAX_TERMS,
        "a formula has {} terms, of at most {MAX_TERMS}",
        terms.len()
    );
    let integer = |bytes: Option<Vector<'_, u8>>| {
        bytes.map_or(Ok(i256::ONE), |bytes| from_signed_bytes(bytes.bytes()))
    };
    let read = |term: TermMetadata<'_>| {
        let (shift, form) = (term.shift(), term.form());
        ensure!(u32::from(shift) < width.bits(), "a shift of {shift} bits exceeds its word");
        let Some(&form) = Form::ALL.get(usize::from(form)) else {
            bail!("a term of form {form} is not defined");
        };
        Ok(Term {
            column: term.column() as usize,
            form,
            multiplier: integer(term.multiplier())?,
            times: term.times().map(|column| column as usize),
            over: term.over().map(|column| column as usize),
            shift,
            unit: integer(term.unit())?,
        })
    };
    terms.iter().map(read).collect()
}
