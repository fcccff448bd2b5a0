use rowkeep_core::{Cause, Fault, Ledger, Operation, Origin, Reject};
use rowkeep_store::{Details, Home, PackedRejects, RejectFilter, Run, RunLock, Store, random_id};
use tempfile::TempDir;

pub struct Scratch {
    pub store: Store,
    pub folder: TempDir,
}

impl Scratch {
    pub fn new() -> Scratch {
        let folder = TempDir::new().unwrap();
        Scratch { store: Store::open(&Home::new(folder.path()).unwrap()).unwrap(), folder }
    }

    pub fn start_run(&self) -> (Run, RunLock) {
        let mut run = Run::new("a load", Ledger::default(), Details::default(), random_id());
        let lock = self.store.start_run(&mut run, &"its recipe").unwrap();
        (run, lock)
    }

    pub fn add(&self, run: &Run, first_id: u64, rejects: &[Reject]) {
        let originals: Vec<_> = rejects.iter().map(|reject| (reject.clone(), None)).collect();
        self.store.add_rejects(run.number, first_id, &PackedRejects::new(originals).unwrap()).unwrap();
    }

    /// The rows of the chosen rejects, in the order of their ids.
    pub fn rows(&self, run: &Run, filter: RejectFilter) -> Vec<u64> {
        self.store.rejects(run.number, &filter).unwrap().iter().map(|stored| stored.reject.row).collect()
    }
}

pub fn reject(row: u64, cause: Cause, record: &[u8]) -> Reject {
    Reject {
        row,
        stage: 1,
        operation: Operation::Insert,
        origin: Origin { file: Some("in.csv".into()), line: Some(row + 1), record: record.into() },
        values: Some(vec![Some(String::from_utf8_lossy(record).into()), None]),
        faults: vec![Fault::new(cause, "it is wrong").at("amount", None)],
        trace: None,
    }
}
