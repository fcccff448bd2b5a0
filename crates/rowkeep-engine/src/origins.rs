//! Where a parcel's rows came from.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use rowkeep_core::{Origin, Records};

/// Set in the tag of a row of which a value was cut.
pub(crate) const WAS_CUT: u64 = 1 << 63;

#[derive(Clone)]
pub(crate) enum Origins {
    Records {
        first_row: u64,
        records: Arc<Records>,
    },
    /// Rows that a step held. Each tag is the number of a source row, or 0.
    Held {
        first_row: u64,
        tags: Arc<[u64]>,
        places: Places,
    },
    Listed(Arc<HashMap<u64, Origin>>),
}

impl Origins {
    pub fn of(&self, row: u64) -> Origin {
        match self {
            Origins::Records { first_row, records } => {
                Origin { record: records.bytes((row - first_row) as usize).to_vec(), ..self.place_of(row) }
            }
            _ => self.place_of(row),
        }
    }

    /// Perhaps without the record's text.
    pub fn place_of(&self, row: u64) -> Origin {
        match self {
            Origins::Records { first_row, records } => Origin {
                file: records.file.clone(),
                line: Some(records.lines[(row - first_row) as usize]),
                record: Vec::new(),
            },
            Origins::Held { places, .. } => places.of(self.source_row(row)),
            Origins::Listed(origins) => origins.get(&row).cloned().unwrap_or_default(),
        }
    }

    /// The number by which [`Places`] knows the row, or 0.
    pub fn source_row(&self, row: u64) -> u64 {
        match self {
            Origins::Records { .. } => row,
            Origins::Held { first_row, tags, .. } => tags[(row - first_row) as usize] & !WAS_CUT,
            Origins::Listed(_) => 0,
        }
    }
}

/// The file and line of every source row so far, for rows that outlive their records. It has an entry only where
/// lines stop following row numbers.
#[derive(Clone, Default)]
pub(crate) struct Places(Arc<Mutex<Vec<Consecutive>>>);

/// Rows that stand on consecutive lines of one file.
struct Consecutive {
    first_row: u64,
    first_line: u64,
    file: Option<Arc<str>>,
}

impl Places {
    pub fn note(&self, first_row: u64, records: &Records) {
        let mut stretches = self.0.lock().expect("no holder panics");
        let mut expected = None;
        for (row, &line) in (first_row..).zip(&records.lines) {
            if expected.replace(line + 1) != Some(line) {
                stretches.push(Consecutive { first_row: row, first_line: line, file: records.file.clone() });
            }
        }
    }

    pub fn of(&self, row: u64) -> Origin {
        let stretches = self.0.lock().expect("no holder panics");
        stretches[..stretches.partition_point(|stretch| stretch.first_row <= row)].last().map_or_else(
            Origin::default,
            |stretch| Origin {
                file: stretch.file.clone(),
                line: Some(stretch.first_line + row - stretch.first_row),
                record: Vec::new(),
            },
        )
    }
}
