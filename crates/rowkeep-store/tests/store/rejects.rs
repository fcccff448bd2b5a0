use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rowkeep_core::Cause;
use rowkeep_store::RejectFilter;

use crate::scratch::{Scratch, reject};

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn rejects_come_back_as_they_went_in(
        records in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..3000), 0..60),
        batch_size in 1..60usize,
    ) {
        let scratch = Scratch::new();
        let (run, _lock) = scratch.start_run();
        let rejects: Vec<_> = (1..).zip(&records).map(|(row, record)| reject(row, Cause::TooLong, record)).collect();
        for (first_id, batch) in (1..).step_by(batch_size).zip(rejects.chunks(batch_size)) {
            scratch.add(&run, first_id, batch);
        }
        let stored = scratch.store.rejects(run.number, &RejectFilter::default()).unwrap();
        prop_assert!(stored.iter().map(|stored| stored.id).eq(1..=rejects.len() as u64));
        prop_assert!(stored.iter().map(|stored| &stored.reject).eq(&rejects));
    }
}

#[test]
fn a_filter_chooses_by_cause_id_and_text() {
    let scratch = Scratch::new();
    let (run, _lock) = scratch.start_run();
    let rejects = [
        reject(3, Cause::TooLong, b"Oslo"),
        reject(5, Cause::NotANumber, b"say \"Bergen\""),
        reject(8, Cause::TooLong, b"\xFF oslo"),
    ];
    scratch.add(&run, 1, &rejects);
    let all = RejectFilter::default;
    assert_eq!(scratch.rows(&run, RejectFilter { causes: vec![Cause::TooLong], ..all() }), [3, 8]);
    assert_eq!(scratch.rows(&run, RejectFilter { ids: Some(2..=3), limit: Some(1), ..all() }), [5]);
    assert_eq!(scratch.rows(&run, RejectFilter { search: Some("OSLO".into()), ..all() }), [3, 8]);
    assert_eq!(scratch.rows(&run, RejectFilter { search: Some("\"bergen".into()), ..all() }), [5]);
}

#[test]
fn late_rejects_are_sorted_in_and_provisional_ones_dropped_within_one_run() {
    let scratch = Scratch::new();
    let runs = [scratch.start_run(), scratch.start_run()];
    for (run, _) in &runs {
        scratch.add(run, 1, &[4, 9, 7, 6].map(|row| reject(row, Cause::ForeignKey, b"x")));
    }
    let [(first, _), (second, _)] = &runs;
    scratch.store.sort_rejects(first.number, 1).unwrap();
    assert_eq!(scratch.rows(first, RejectFilter::default()), [4, 6, 7, 9]);
    scratch.store.drop_rejects(first.number, 2).unwrap();
    assert_eq!(scratch.rows(first, RejectFilter::default()), [4, 6]);
    assert_eq!(scratch.store.open_rejects(first.number).unwrap(), 2);
    assert_eq!(scratch.rows(second, RejectFilter::default()), [4, 9, 7, 6]);
}
