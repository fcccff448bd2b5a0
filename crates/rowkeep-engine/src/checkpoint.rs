//! What commits together with the rows: all that a resume needs to go on from there.

use std::fs::File;
use std::path::PathBuf;

use rowkeep_core::{Context, Ledger, Result, bail};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

/// It is stored as JSON in users' databases. The default is the state before the first commit.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    /// The random id of the run that made it.
    pub run: String,
    /// A digest of the input.
    pub input: Option<String>,
    pub commits: u64,
    /// The number of the last input row that is dealt with.
    pub through: u64,
    pub ledger: Option<Ledger>,
    pub finished: bool,
    /// Finished files, and the names that they are to get.
    pub renames: Vec<(PathBuf, PathBuf)>,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

impl Checkpoint {
    pub fn parse(stored: Option<&str>) -> Result<Checkpoint> {
        let Some(stored) = stored else { return Ok(Checkpoint::default()) };
        let damaged = || "the checkpoint is damaged";
        let Versioned { version, content } =
            serde_json::from_str::<Versioned<serde_json::Value>>(stored).context(damaged)?;
        if version > VERSION {
            bail!(
                "the checkpoint has format version {version}, and this rowkeep knows {VERSION} at most; use a newer one"
            );
        }
        serde_json::from_value(content).context(damaged)
    }

    pub fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string(&Versioned { version: VERSION, content: self })?)
    }

    pub fn rejects(&self) -> u64 {
        self.ledger.as_ref().map_or(0, |ledger| ledger.rows.rejected)
    }

    /// Gives the files their names, unless that has been done.
    pub fn rename_files(&self) -> Result<()> {
        for (draft, path) in self.renames.iter().filter(|(draft, _)| draft.exists()) {
            let rename = || -> Result<()> {
                std::fs::rename(draft, path)?;
                Ok(path.parent().map(File::open).transpose()?.map_or(Ok(()), |folder| folder.sync_all())?)
            };
            rename().context(|| format!("can't write {}", path.display()))?;
        }
        Ok(())
    }
}

/// 128 random bits, for a run or for the process that owns its checkpoint.
pub(crate) fn random_id() -> String {
    use std::hash::{BuildHasher, RandomState};
    // The standard hasher is keyed by the operating system's generator.
    format!("{:016x}{:016x}", RandomState::new().hash_one(0), RandomState::new().hash_one(1))
}
