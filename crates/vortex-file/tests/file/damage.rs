//! Cut files and flipped bits.

use vortex_array_core::edition::CORE_2025_05_0;
use vortex_array_core::{ErrorKind, Limits, Result};
use vortex_file::{Predicate, ReadOptions, VortexFile};

use crate::support::*;

fn opener() -> impl Fn(Vec<u8>) -> Result<VortexFile> {
    let mut limits = Limits::default();
    limits.max_decoded_bytes = 1 << 20;
    let session = vortex_btrblocks::session().with_limits(limits);
    move |bytes| ReadOptions::new().with_session(session.clone()).with_threads(1).open_bytes(bytes)
}

fn flipped(bytes: &[u8], at: usize) -> Vec<u8> {
    let mut copy = bytes.to_vec();
    copy[at] ^= 1 << (noise(at) >> 61);
    copy
}

#[test]
fn every_cut_is_refused() {
    let open = opener();
    for checksums in [true, false] {
        let bytes = write(chunks_of(8).with_checksums(checksums), &ledger(12));
        assert!((0..bytes.len()).all(|len| open(bytes[..len].to_vec()).is_err()));
    }
}

#[test]
fn with_checksums_every_flip_is_found_and_none_gives_other_rows() {
    let (batch, open) = (ledger(12).project(&[1, 2]).unwrap(), opener());
    let bytes = write(chunks_of(8), &batch);
    for at in 0..bytes.len() {
        let Ok(file) = open(flipped(&bytes, at)) else { continue };
        assert!(file.has_checksums(), "byte {at}");
        assert!(!file.verify().unwrap().faults.is_empty(), "byte {at}");
        match read(&file.scan()) {
            Ok(found) => assert_eq!(found, batch, "byte {at}"),
            Err(error) => assert_eq!(error.kind(), ErrorKind::Damaged, "byte {at}"),
        }
    }
}

#[test]
fn without_checksums_no_flip_panics() {
    let open = opener();
    let cases = [
        (chunks_of(8), [1, 2, 5], Predicate::is_in("note", ["entry 1"])),
        (chunks_of(8).with_edition(&CORE_2025_05_0), [3, 4, 7], Predicate::between("rate", 1, 60)),
    ];
    for (options, columns, predicate) in cases {
        let bytes = write(options.with_checksums(false), &ledger(12).project(&columns).unwrap());
        assert!(!open(bytes.clone()).unwrap().verify().unwrap().has_checksums);
        let readable = (0..bytes.len()).filter(|&at| {
            open(flipped(&bytes, at)).is_ok_and(|file| {
                let filtered = read(&file.scan().with_predicate(predicate.clone()));
                read(&file.scan()).is_ok() & filtered.is_ok() & file.inspect().is_ok()
            })
        });
        assert!((1..bytes.len()).contains(&readable.count()));
    }
}

#[test]
fn wiping_one_trace_of_the_record_does_not_turn_checking_off() {
    let bytes = write(chunks_of(8), &ledger(12));
    for trace in [&b"vxc.crc32"[..], b"vxcCRC32"] {
        let mut wiped = bytes.clone();
        let at = bytes.windows(trace.len()).position(|window| window == trace).unwrap();
        wiped[at..][..trace.len()].fill(b'x');
        assert_eq!(opener()(wiped).unwrap_err().kind(), ErrorKind::Damaged);
    }
}

#[test]
fn damage_is_located_and_spares_the_rest() {
    let batch = ledger(30);
    let bytes = write(chunks_of(10), &batch);
    let at = open(bytes.clone()).inspect().unwrap().columns[1].segments[1].bytes.start;
    let file = open(flipped(&bytes, at as usize));

    let faults = file.verify().unwrap().faults;
    let places: Vec<_> = faults.iter().map(|f| (f.column.as_deref(), f.rows.clone())).collect();
    assert_eq!(places, [(Some("amount"), Some(10..20))]);

    let mut batches = file.scan().batches().unwrap();
    assert_eq!(batches.next().unwrap().unwrap(), batch.slice(0, 10));
    let message = batches.next().unwrap().unwrap_err().to_string();
    assert!(message.starts_with("column \"amount\": rows 10..20: damaged"), "{message}");
    assert!(batches.next().is_none());

    let others = read(&file.scan().with_columns(["id", "note"])).unwrap();
    assert_eq!(others, batch.project(&[0, 2]).unwrap());
    assert_eq!(read(&file.scan().with_indices(20..30)).unwrap(), batch.slice(20, 10));
}
