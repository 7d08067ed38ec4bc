//! The memory that Arrow arrays stand for.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, GenericListViewArray, OffsetSizeTrait};
use arrow_schema::DataType;

/// About the bytes of an array's values once every repeat is written out, as importing it does.
/// Dictionaries and views let a small array stand for any number of them.
pub fn decoded_size(array: &dyn Array) -> usize {
    measure(array)(0..array.len())
}

fn total(sizes: impl Iterator<Item = usize>) -> usize {
    sizes.fold(0, usize::saturating_add)
}

/// The bytes of the values in some rows of an array, with every repeat written out.
type Measure<'a> = Box<dyn Fn(Range<usize>) -> usize + 'a>;

fn measure(array: &dyn Array) -> Measure<'_> {
    use DataType::*;
    let each = |width: usize| Box::new(move |rows: Range<usize>| rows.len() * width) as Measure;
    match array.data_type() {
        Utf8 => spans(array.as_string::<i32>().value_offsets(), each(1)),
        LargeUtf8 => spans(array.as_string::<i64>().value_offsets(), each(1)),
        Binary => spans(array.as_binary::<i32>().value_offsets(), each(1)),
        LargeBinary => spans(array.as_binary::<i64>().value_offsets(), each(1)),
        Utf8View => views(array.as_string_view().views()),
        BinaryView => views(array.as_binary_view().views()),
        FixedSizeBinary(width) => each(*width as usize),
        List(_) => {
            let lists = array.as_list::<i32>();
            spans(lists.value_offsets(), measure(lists.values()))
        }
        LargeList(_) => {
            let lists = array.as_list::<i64>();
            spans(lists.value_offsets(), measure(lists.values()))
        }
        Map(..) => spans(array.as_map().value_offsets(), measure(array.as_map().entries())),
        ListView(_) => list_views(array.as_list_view::<i32>()),
        LargeListView(_) => list_views(array.as_list_view::<i64>()),
        FixedSizeList(_, size) => {
            let (items, size) = (measure(array.as_fixed_size_list().values()), *size as usize);
            Box::new(move |rows| items(rows.start * size..rows.end * size))
        }
        Struct(_) => {
            let fields: Vec<_> = array.as_struct().columns().iter().map(|c| measure(c)).collect();
            Box::new(move |rows| total(fields.iter().map(|field| field(rows.clone()))))
        }
        Dictionary(..) if !array.as_any_dictionary().values().is_empty() => {
            let dictionary = array.as_any_dictionary();
            let (keys, values) = (dictionary.normalized_keys(), measure(dictionary.values()));
            Box::new(move |rows| total(keys[rows].iter().map(|&key| values(key..key + 1))))
        }
        other => each(other.primitive_width().unwrap_or(1)),
    }
}

fn spans<'a, O: OffsetSizeTrait>(offsets: &'a [O], items: Measure<'a>) -> Measure<'a> {
    Box::new(move |rows| items(offsets[rows.start].as_usize()..offsets[rows.end].as_usize()))
}

fn views(views: &[u128]) -> Measure<'_> {
    Box::new(move |rows| views[rows].iter().map(|&view| view as u32 as usize).sum())
}

fn list_views<O: OffsetSizeTrait>(lists: &GenericListViewArray<O>) -> Measure<'_> {
    let items = measure(lists.values());
    Box::new(move |rows| {
        total(rows.map(|row| {
            let start = lists.value_offset(row).as_usize();
            items(start..start + lists.value_size(row).as_usize())
        }))
    })
}
