//! How one column follows from others.

use itertools::Itertools;
use vortex_array_core::{Array, DType, PType, Plain, Result, ensure, i256};

use crate::formula::{Columns, Formula};
use crate::keys::{Keys, NO_ROW};
use crate::lookup;
use crate::metadata::Kind;
use crate::term::Term;

/// How the rows of one chunk of a column follow from the same rows of other columns, and from
/// children that hold the rest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relation(pub(crate) Kind);

impl Relation {
    /// Reads the metadata of a layout.
    ///
    /// # Errors
    ///
    /// If it is malformed, names no column, or has too many terms.
    pub fn from_metadata(bytes: &[u8]) -> Result<Self> {
        let relation = Self(Kind::from_bytes(bytes)?);
        ensure!(!relation.sources().is_empty(), "a prediction names no column");
        Ok(relation)
    }

    /// The metadata of the layout.
    pub fn to_metadata(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    /// The columns that the rows follow from, by their index in the table, ascending.
    pub fn sources(&self) -> Vec<usize> {
        let sources = match &self.0 {
            Kind::Lookup { keys, .. } => keys.clone(),
            Kind::Formula(formula) => {
                formula.all_terms().flat_map(Term::columns).chain(formula.keys.clone()).collect()
            }
        };
        sources.into_iter().sorted().dedup().collect()
    }

    /// The dtype of each child, for a column of `dtype`.
    pub fn child_dtypes(&self, dtype: &DType) -> Vec<DType> {
        match &self.0 {
            Kind::Lookup { has_lists: false, .. } => vec![dtype.clone()],
            Kind::Lookup { .. } => vec![dtype.clone(), PType::U32.into(), PType::U32.into()],
            Kind::Formula(formula) => formula.child_dtypes(dtype),
        }
    }

    /// The rows of a chunk, from its children and from the same rows of its
    /// [`sources`](Self::sources), in that order.
    ///
    /// # Errors
    ///
    /// If the children or the sources do not suit the relation or each other, or fail to decode.
    pub fn restore(&self, dtype: &DType, children: &[Array], sources: &[Array]) -> Result<Array> {
        let names = self.sources();
        ensure!(sources.len() == names.len(), "{} sources, not {}", sources.len(), names.len());
        ensure!(
            children.iter().map(Array::dtype).eq(&self.child_dtypes(dtype)),
            "the children do not suit the prediction"
        );
        let rows = sources[0].len();
        ensure!(rows < NO_ROW as usize, "a predicted chunk cannot have {rows} rows");
        ensure!(sources.iter().all(|source| source.len() == rows), "the sources differ in length");
        children[0].check_size(rows, size_of::<i256>())?;
        let columns: Columns<'_> = names.into_iter().zip(sources).collect();
        match &self.0 {
            Kind::Lookup { keys, .. } => {
                ensure!(Keys::supports(dtype), "a look-up cannot give {dtype}");
                lookup::restore(children, Keys::of_columns(keys.iter().map(|key| columns[key]))?)
            }
            Kind::Formula(formula) => {
                ensure!(children.iter().all(|child| child.len() == rows), "a child has other rows");
                formula.restore(dtype, children, &columns)?.into_array()
            }
        }
    }

    /// The relation in words, such as `fare + tip + a residual`, given the name of each column.
    pub fn describe(&self, name: impl Fn(usize) -> String) -> String {
        let names = |keys: &[usize]| keys.iter().map(|&key| name(key)).join(" and ");
        let Formula { keys, running, terms, alternatives, .. } = match &self.0 {
            Kind::Lookup { keys, has_lists } => {
                let values = if *has_lists { "one of a few values" } else { "one value" };
                return format!("{values} for each {}", names(keys));
            }
            Kind::Formula(formula) => formula,
        };
        let mut words = String::from(if *running { " + its previous row" } else { "" });
        for term in terms {
            words += if term.multiplier < 0 { " - " } else { " + " };
            words += &term.describe(&name);
        }
        if !alternatives.is_empty() {
            words += " + ";
            words += &alternatives.iter().map(|term| term.describe(&name)).unique().join(" or ");
        }
        words += " + a residual";
        if !keys.is_empty() {
            words += &format!(", for each {}", names(keys));
        }
        words.trim_start_matches([' ', '+']).to_owned()
    }

    /// The children that [`restore`](Self::restore) needs to give `rows`. Whether a look-up has
    /// lists turns out only here, so this returns the relation to store.
    pub(crate) fn split(self, rows: &Plain, columns: &Columns<'_>) -> Result<(Self, Vec<Plain>)> {
        match self.0 {
            Kind::Lookup { keys, .. } => {
                let numbered = Keys::of_columns(keys.iter().map(|key| columns[key]))?;
                let children = lookup::split(rows, &numbered)?;
                Ok((Self(Kind::Lookup { keys, has_lists: children.len() > 1 }), children))
            }
            Kind::Formula(ref formula) => formula.split(rows, columns).map(|parts| (self, parts)),
        }
    }
}
