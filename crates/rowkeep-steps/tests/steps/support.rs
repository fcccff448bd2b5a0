//! Random rows, and the settings under which a step is run.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, StringViewArray};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rowkeep_core::threads::Threads;
use rowkeep_core::{Batch, DataType, Field, Values};
use rowkeep_steps::Budget;

pub fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, max_shrink_iters: 200, ..ProptestConfig::default() }
}

#[derive(Clone, Debug)]
pub struct Row {
    pub key: Option<i64>,
    pub number: Option<i64>,
    pub amount: f64,
    /// It begins with the row's position, and so tells it from all others.
    pub text: String,
}

pub fn fields() -> Vec<Field> {
    let types = [DataType::BIGINT, DataType::BIGINT, DataType::Double, DataType::TEXT];
    ["k", "n", "amount", "text"].into_iter().zip(types).map(|(name, data_type)| Field::new(name, data_type)).collect()
}

/// A quarter of the rows share one key. Amounts differ so much in size that their sum depends on their order.
pub fn rows(most: usize) -> impl Strategy<Value = Vec<Row>> {
    let key = prop_oneof![5 => Just(Some(7)), 1 => Just(None), 14 => (0..40i64).prop_map(Some)];
    let row = (key, proptest::option::weighted(0.9, 0..12i64), -9..9, 0..20, prop_oneof![Just(0), 0..3000usize]);
    vec(row, 0..most).prop_map(|rows| {
        let row = |(position, (key, number, digit, exponent, padding))| Row {
            key,
            number,
            amount: f64::from(digit) * 10f64.powi(exponent) / 3.0,
            text: format!("{position:04}{}", ".".repeat(padding)),
        };
        rows.into_iter().enumerate().map(row).collect()
    })
}

#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub bytes: usize,
    pub batch_rows: usize,
    pub threads: usize,
}

pub const AMPLE: Setting = Setting { bytes: 1 << 30, batch_rows: usize::MAX, threads: 1 };

pub fn settings() -> impl Strategy<Value = Setting> {
    let bytes = prop_oneof![Just(0), 0..20_000usize, 0..1_000_000usize];
    let batch_rows = prop_oneof![Just(1), 1..200usize];
    let threads = proptest::sample::select(&[1, 2, 7]);
    (bytes, batch_rows, threads).prop_map(|(bytes, batch_rows, threads)| Setting { bytes, batch_rows, threads })
}

impl Setting {
    pub fn budget(self) -> Budget {
        let threads = Threads::new(self.threads).unwrap();
        Budget { threads, ..Budget::new(self.bytes, env!("CARGO_TARGET_TMPDIR").into()) }
    }

    /// The rows are numbered from 1.
    pub fn batches(self, rows: &[Row]) -> Vec<Batch> {
        let all = Batch::of_inserts(vec![
            Arc::new(rows.iter().map(|row| row.key).collect::<Int64Array>()),
            Arc::new(rows.iter().map(|row| row.number).collect::<Int64Array>()),
            Arc::new(rows.iter().map(|row| row.amount).collect::<Float64Array>()),
            Arc::new(StringViewArray::from_iter_values(rows.iter().map(|row| &row.text))),
        ]);
        let starts = (0..rows.len()).step_by(self.batch_rows);
        starts.map(|start| all.slice(start..start.saturating_add(self.batch_rows).min(rows.len()))).collect()
    }
}

pub type Texts = Vec<Option<String>>;

pub fn texts(columns: &[ArrayRef], row: usize) -> Texts {
    columns.iter().map(|column| Values::new(column).get(row).to_text()).collect()
}
