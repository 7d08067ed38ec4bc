//! The kinds of relation, and their serialized form.

use flatbuffers::{FlatBufferBuilder, ForwardsUOffset, Vector, WIPOffset};
use vortex_array_core::word::{from_signed_bytes, to_signed_bytes};
use vortex_array_core::{Error, Result, Width, Word, bail, ensure, i256};

use crate::formula::{Formula, MAX_TERMS};
use crate::lookup::Lookup;
use crate::rate::Rate;
use crate::relation_generated::{
    RelationMetadata, RelationMetadataArgs, TermMetadata, TermMetadataArgs,
};
use crate::term::{Form, Term};

const ONE_VALUE: u8 = 0;
const LISTS: u8 = 1;
const FORMULA: u8 = 2;
const ONE_VALUE_BY_STORED_KEY: u8 = 3;
const LISTS_BY_STORED_KEY: u8 = 4;
const RATE: u8 = 5;

/// The most columns of a key.
const MAX_KEYS: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Lookup(Lookup),
    Formula(Formula),
    Rate(Rate),
}

type Terms<'a> = Vector<'a, ForwardsUOffset<TermMetadata<'a>>>;

impl Kind {
    /// Whether a child has a row for each of the chunk's. Otherwise it is part of a table.
    pub(crate) fn is_per_row(&self, child: usize) -> bool {
        match self {
            Self::Lookup(lookup) => lookup.has_lists && child == 2,
            Self::Formula(_) => true,
            Self::Rate(_) => child == 0,
        }
    }

    /// How many rows before its own a row depends on. `None` if it may be all of them.
    pub(crate) fn reach(&self) -> Option<usize> {
        match self {
            Self::Lookup(lookup) => lookup.multipliers.as_ref().map(|_| 0),
            Self::Rate(_) => Some(0),
            Self::Formula(formula) if formula.running || !formula.keys.is_empty() => None,
            Self::Formula(formula) => {
                Some(formula.all_terms().any(|term| term.form != Form::Value).into())
            }
        }
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut builder = FlatBufferBuilder::new();
        let (out, mut args) = (&mut builder, RelationMetadataArgs::default());
        match self {
            Self::Lookup(lookup @ Lookup { multipliers: None, .. }) => {
                args.kind = if lookup.has_lists { LISTS } else { ONE_VALUE };
                args.keys = write_keys(out, &lookup.keys);
            }
            Self::Lookup(lookup) => {
                args.kind =
                    if lookup.has_lists { LISTS_BY_STORED_KEY } else { ONE_VALUE_BY_STORED_KEY };
                args.terms = write_stored_key(out, lookup);
            }
            Self::Formula(formula) => {
                (args.kind, args.word_bits) = (FORMULA, formula.width.bits() as u16);
                args.running = formula.running;
                args.terms = write_terms(out, &formula.terms);
                args.alternatives = write_terms(out, &formula.alternatives);
                args.keys = write_keys(out, &formula.keys);
            }
            Self::Rate(rate) => {
                (args.kind, args.word_bits) = (RATE, rate.width.bits() as u16);
                args.terms = write_stored_key(out, &rate.lookup);
                args.rate = Some(write_term(out, &rate.term()));
            }
        }
        let root = RelationMetadata::create(out, &args);
        builder.finish_minimal(root);
        builder.finished_data().to_vec()
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let metadata = flatbuffers::root::<RelationMetadata<'_>>(bytes)
            .map_err(|_| Error::invalid("the metadata of a prediction is malformed"))?;
        let keys = metadata.keys().unwrap_or_default();
        ensure!(keys.len() <= MAX_KEYS, "a key has {} columns, of at most {MAX_KEYS}", keys.len());
        let keys = keys.iter().map(|key| key as usize).collect();
        let width = || match metadata.word_bits() {
            64 => Ok(Width::W64),
            128 => Ok(Width::W128),
            256 => Ok(Width::W256),
            bits => bail!("a formula in words of {bits} bits is not defined"),
        };
        Ok(match metadata.kind() {
            kind @ (ONE_VALUE | LISTS) => {
                Self::Lookup(Lookup { keys, has_lists: kind == LISTS, multipliers: None })
            }
            kind @ (ONE_VALUE_BY_STORED_KEY | LISTS_BY_STORED_KEY) => {
                Self::Lookup(read_stored_key(metadata.terms(), kind == LISTS_BY_STORED_KEY)?)
            }
            FORMULA => Self::Formula(Formula {
                width: width()?,
                keys,
                running: metadata.running(),
                terms: read_terms(metadata.terms(), width()?)?,
                alternatives: read_terms(metadata.alternatives(), width()?)?,
            }),
            RATE => {
                let Some(term) = metadata.rate() else { bail!("a rate names no column") };
                let (term, lookup) =
                    (read_term(term, width()?)?, read_stored_key(metadata.terms(), false)?);
                let rate = Rate { column: term.column, shift: term.shift, width: width()?, lookup };
                ensure!(rate.term() == term, "a rate has more than a column and a shift");
                Self::Rate(rate)
            }
            kind => bail!("a prediction of kind {kind} is not defined"),
        })
    }
}

fn write_keys<'a>(
    out: &mut FlatBufferBuilder<'a>,
    keys: &[usize],
) -> Option<WIPOffset<Vector<'a, u32>>> {
    (!keys.is_empty()).then(|| out.create_vector_from_iter(keys.iter().map(|&key| key as u32)))
}

fn write_stored_key<'a>(
    out: &mut FlatBufferBuilder<'a>,
    lookup: &Lookup,
) -> Option<WIPOffset<Terms<'a>>> {
    let columns = lookup.keys.iter().zip(lookup.multipliers.iter().flatten());
    let terms = columns.map(|(&key, &factor)| Term::multiple(key, Form::Value, factor.into()));
    write_terms(out, &terms.collect::<Vec<_>>())
}

fn read_stored_key(terms: Option<Terms<'_>>, has_lists: bool) -> Result<Lookup> {
    let terms = read_terms(terms, Width::W64)?;
    let are_plain = terms.iter().all(|term| term.is_multiple() && term.form == Form::Value);
    ensure!(are_plain && (1..=MAX_KEYS).contains(&terms.len()), "a stored key is malformed");
    let (keys, multipliers) =
        terms.iter().map(|it| (it.column, it.multiplier.resize::<i64>())).unzip();
    Ok(Lookup { keys, has_lists, multipliers: Some(multipliers) })
}

fn write_terms<'a>(
    out: &mut FlatBufferBuilder<'a>,
    terms: &[Term],
) -> Option<WIPOffset<Terms<'a>>> {
    let tables: Vec<_> = terms.iter().map(|term| write_term(out, term)).collect();
    (!tables.is_empty()).then(|| out.create_vector(&tables))
}

fn write_term<'a>(out: &mut FlatBufferBuilder<'a>, term: &Term) -> WIPOffset<TermMetadata<'a>> {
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
}

fn read_terms(terms: Option<Terms<'_>>, width: Width) -> Result<Vec<Term>> {
    let terms = terms.unwrap_or_default();
    ensure!(
        terms.len() <= MAX_TERMS,
        "a formula has {} terms, of at most {MAX_TERMS}",
        terms.len()
    );
    terms.iter().map(|term| read_term(term, width)).collect()
}

fn read_term(term: TermMetadata<'_>, width: Width) -> Result<Term> {
    let integer = |bytes: Option<Vector<'_, u8>>| {
        bytes.map_or(Ok(i256::ONE), |bytes| from_signed_bytes(bytes.bytes()))
    };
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
}
