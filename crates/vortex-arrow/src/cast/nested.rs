//! Casts of arrays with children, which lead down to the leaves.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, LargeListArray, ListArray, MapArray, StructArray, UInt64Array, new_null_array,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field, FieldRef, Fields};
use arrow_select::take::take;

use super::CastError;
use super::leaf::{self, relayout};
use crate::fields::child_fields;
use crate::text::Notation;
use crate::{ColumnIndex, distinct_names};

pub(super) fn cast(
    array: &ArrayRef,
    from: &Field,
    to: &Field,
    notation: &Notation,
) -> Result<ArrayRef, CastError> {
    use DataType::*;
    if array.data_type() == to.data_type() {
        return Ok(array.clone());
    }
    let typed =
        |field: &Field, data_type: &DataType| field.clone().with_data_type(data_type.clone());
    match (array.data_type(), to.data_type()) {
        (Null, target) => Ok(new_null_array(target, array.len())),
        (_, Null) if array.logical_null_count() == array.len() => {
            Ok(new_null_array(&Null, array.len()))
        }
        (Dictionary(_, values), target) => {
            // Other keys for the same values keep their order, unless the keys are too narrow.
            if matches!(target, Dictionary(_, same) if same == values)
                && let Ok(rekeyed) = relayout(array, target)
            {
                return Ok(rekeyed);
            }
            // Values that no row uses need not fit.
            let dictionary = array.as_any_dictionary();
            cast(
                &take(dictionary.values(), dictionary.keys(), None)?,
                &typed(from, values),
                to,
                notation,
            )
        }
        (_, target @ Dictionary(_, values)) => {
            Ok(relayout(&cast(array, from, &typed(to, values), notation)?, target)?)
        }
        (Struct(have), Struct(want)) if let Some(sources) = sources(have, want) => {
            structs(array.as_struct(), want, &sources, notation)
        }
        (Map(source, _), Map(entry, sorted)) => {
            maps(array.as_map(), source, entry, *sorted, notation)
        }
        (source, target) => match (item(source), item(target)) {
            (Some(from), Some(to)) => {
                let lists = relayout(array, &LargeList(from.clone()))?;
                Ok(relayout(&self::lists(lists.as_list(), from, to, notation)?, target)?)
            }
            _ => leaf::cast(array, from, to, notation),
        },
    }
}

fn item(data_type: &DataType) -> Option<&FieldRef> {
    use DataType::*;
    match data_type {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) => Some(item),
        FixedSizeList(item, _) => Some(item),
        _ => None,
    }
}

/// For each field of `to`, the position of its namesake in `from`. `None` if a field would be lost.
fn sources(from: &Fields, to: &Fields) -> Option<Vec<Option<usize>>> {
    let index = ColumnIndex::new(from.iter().map(|field| field.name().as_str()));
    let names = distinct_names(to.iter().map(|field| field.name().as_str()));
    let sources: Vec<_> = names.iter().map(|name| index.get(name)).collect();
    (sources.iter().flatten().count() == from.len()).then_some(sources)
}

fn structs(
    array: &StructArray,
    to: &Fields,
    sources: &[Option<usize>],
    notation: &Notation,
) -> Result<ArrayRef, CastError> {
    // What lies under a null struct need not fit.
    let (_, children) = array.flatten();
    let child = |(to, source): (&FieldRef, &Option<usize>)| match *source {
        Some(index) => cast(&children[index], &array.fields()[index], to, notation),
        None => Ok(new_null_array(to.data_type(), array.len())),
    };
    let children = to.iter().zip(sources).map(child).collect::<Result<_, _>>()?;
    let nulls = array.nulls().cloned();
    Ok(Arc::new(StructArray::try_new_with_length(to.clone(), children, nulls, array.len())?))
}

fn lists(
    array: &LargeListArray,
    from: &Field,
    to: &FieldRef,
    notation: &Notation,
) -> Result<LargeListArray, CastError> {
    let offsets = array.value_offsets();
    let spans = (0..array.len())
        .map(|row| if array.is_valid(row) { offsets[row]..offsets[row + 1] } else { 0..0 });
    let used = UInt64Array::from_iter_values(spans.clone().flatten().map(|index| index as u64));
    let offsets = OffsetBuffer::<i64>::from_lengths(spans.map(Iterator::count));
    let mut items = cast(&take(array.values(), &used, None)?, from, to, notation);
    if let Err(CastError::Value { index, .. }) = &mut items {
        *index = offsets.partition_point(|&offset| offset as usize <= *index) - 1;
    }
    Ok(LargeListArray::try_new(to.clone(), offsets, items?, array.nulls().cloned())?)
}

fn maps(
    array: &MapArray,
    from: &Field,
    to: &FieldRef,
    sorted: bool,
    notation: &Notation,
) -> Result<ArrayRef, CastError> {
    let names = child_fields(to.data_type());
    // Writers disagree on what a key and a value are called.
    let (fields, children, _) = array.entries().clone().into_parts();
    let renamed = fields.iter().zip(names).map(|(f, to)| f.as_ref().clone().with_name(to.name()));
    let entries = StructArray::try_new(renamed.collect(), children, None)?;
    let from = Arc::new(from.clone().with_data_type(entries.data_type().clone()));
    let (offsets, nulls) = (array.offsets().clone(), array.nulls().cloned());
    let list = ListArray::try_new(from.clone(), offsets, Arc::new(entries), nulls)?;
    let list =
        lists(relayout(&list, &DataType::LargeList(from.clone()))?.as_list(), &from, to, notation)?;
    let list = relayout(&list, &DataType::List(to.clone()))?;
    let (field, offsets, entries, nulls) = list.as_list::<i32>().clone().into_parts();
    Ok(Arc::new(MapArray::try_new(field, offsets, entries.as_struct().clone(), nulls, sorted)?))
}
