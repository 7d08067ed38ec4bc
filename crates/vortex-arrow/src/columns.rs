//! Finding columns by name.

use std::borrow::Cow;

use arrow_schema::Schema;
use foldhash::{HashMap, HashSet};
use vortex_array_core::{Result, bail};

/// Finds columns by name, in constant time each.
///
/// Arrow lets a name repeat. The second column named `a` then answers to `a_2`, as it is called in
/// a file, and so on.
///
/// ```
/// use vortex_arrow::ColumnIndex;
///
/// let columns = ColumnIndex::new(["day", "amount", "amount"]);
/// assert_eq!(columns.position("amount_2")?, 2);
/// let error = columns.position("Day").unwrap_err();
/// assert_eq!(error.to_string(), r#"there is no column "Day"; the nearest is "day""#);
/// # Ok::<(), vortex_array_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ColumnIndex<'a>(HashMap<Cow<'a, str>, usize>);

impl<'a> ColumnIndex<'a> {
    /// Indexes the names of columns, given in their order.
    pub fn new(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self(distinct_names(names).into_iter().zip(0..).collect())
    }

    /// Indexes the columns of a schema.
    pub fn of(schema: &'a Schema) -> Self {
        Self::new(schema.fields().iter().map(|field| field.name().as_str()))
    }

    /// The position of the column with a name, if there is one.
    pub fn get(&self, name: &str) -> Option<usize> {
        self.0.get(name).copied()
    }

    /// The position of the column with a name.
    ///
    /// # Errors
    ///
    /// If there is none. The message gives the nearest name.
    pub fn position(&self, name: &str) -> Result<usize> {
        self.position_within("", name)
    }

    /// As [`position`](Self::position), for the fields of a struct. The message has `prefix`, such
    /// as `fee.`, in front of their names.
    pub fn position_within(&self, prefix: &str, name: &str) -> Result<usize> {
        if let Some(position) = self.get(name) {
            return Ok(position);
        }
        let wanted = name.to_lowercase();
        let distance = |known: &str| strsim::osa_distance(&known.to_lowercase(), &wanted);
        let nearest = self.0.iter().min_by_key(|(known, position)| (distance(known), **position));
        let name = [prefix, name].concat();
        match nearest.map(|(nearest, _)| [prefix, nearest].concat()) {
            Some(nearest) => bail!("there is no column {name:?}; the nearest is {nearest:?}"),
            None => bail!("there is no column {name:?}"),
        }
    }
}

/// The names, with the second `a` as `a_2` and so on, or with the next suffix that no other has.
pub fn distinct_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<Cow<'a, str>> {
    let names: Vec<_> = names.into_iter().collect();
    let mut taken: HashSet<_> = names.iter().copied().map(Cow::from).collect();
    let mut uses = HashMap::default();
    let distinct = |name: &'a str| {
        let uses = uses.entry(name).and_modify(|uses| *uses += 1).or_insert(1_usize);
        if *uses == 1 {
            return name.into();
        }
        while !taken.insert(format!("{name}_{uses}").into()) {
            *uses += 1;
        }
        format!("{name}_{uses}").into()
    };
    names.into_iter().map(distinct).collect()
}
