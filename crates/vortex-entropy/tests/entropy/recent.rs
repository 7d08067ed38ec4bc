//! `vxc.recent`.

use vortex_array_core::conformance::check_encoding;
use vortex_array_core::{ErrorKind, PType, Plain};
use vortex_entropy::Recent;

use crate::common::{keep, session};

#[test]
fn it_conforms() {
    let dtypes = [PType::U8, PType::U16, PType::U32, PType::I16].map(Into::into);
    check_encoding(&session(), &dtypes, |rows| Ok(Recent::encode(rows, &mut keep).ok()));
}

#[test]
fn codes_are_new_or_near_or_themselves() {
    let references = Recent::references(&Plain::primitive(vec![0_u8, 1, 1, 7, 8, 0])).unwrap();
    assert_eq!(references, Plain::primitive(vec![0, 0, -1, 8, 0, 1]));
}

#[test]
fn other_values_and_references_are_errors() {
    let encode = |value: i64| Recent::encode(&Plain::primitive(vec![value]), &mut keep);
    let largest = i64::from(Recent::MAX_VALUE);
    assert_eq!(encode(largest).unwrap().decode().unwrap(), Plain::primitive(vec![largest]));
    assert!(encode(-1).is_err() && encode(largest + 1).is_err());

    let rows = Plain::primitive(vec![0_u8, 0]);
    let array = Recent::encode(&rows, &mut |_, _| Plain::primitive(vec![0, -2]).into_array());
    assert_eq!(array.unwrap().decode().unwrap_err().kind(), ErrorKind::Invalid);
}
