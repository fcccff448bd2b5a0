//! Running a mapping in parts.

use std::fmt;
use std::str::FromStr;

use rowkeep_core::{Error, Result, bail, stored_as_text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const MOST_PARTS: usize = 1_000;

/// By default a mapping runs in one pass.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Parallel {
    /// How many parts run side by side; on Spark, one for each of its cores by default.
    pub jobs: Option<usize>,
    /// What runs the parts; `spark` if there is a `master`, and else `local`.
    pub engine: Option<EngineKind>,
    /// Spark's master URL.
    pub master: Option<String>,
    /// Only a flag can give this, since it differs for each call.
    #[schemars(skip)]
    pub split: Option<Split>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EngineKind {
    Local,
    Spark,
}

impl Parallel {
    /// Takes the settings that `other` gives in place of its own.
    pub fn overlay(&mut self, other: &Parallel) {
        let implied = other.master.as_ref().map(|_| EngineKind::Spark);
        self.jobs = other.jobs.or(self.jobs);
        self.engine = other.engine.or(implied).or(self.engine);
        self.master = other.master.clone().or(self.master.take());
        self.split = other.split.or(self.split);
    }

    pub fn is_on_spark(&self) -> bool {
        self.engine.map_or(self.master.is_some(), |engine| engine == EngineKind::Spark)
    }

    /// Whether one run has other processes load the parts, and gathers what they did.
    pub fn gathers(&self) -> bool {
        self.split.is_none() && (self.is_on_spark() || self.jobs.is_some_and(|jobs| jobs > 1))
    }

    pub fn check(&self) -> Result<()> {
        if self.jobs.is_some_and(|jobs| !(1..=MOST_PARTS).contains(&jobs)) {
            bail!("--jobs takes a number from 1 to {MOST_PARTS}");
        }
        if self.is_on_spark() && self.master.is_none() {
            bail!("--engine spark needs --master, such as spark://host:7077, yarn or local[4]");
        }
        Ok(())
    }
}

/// One of several parts, which some other program starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Split {
    /// From 1.
    pub part: usize,
    pub parts: usize,
}

stored_as_text!(Split);

impl FromStr for Split {
    type Err = Error;

    fn from_str(text: &str) -> Result<Split> {
        let number = |text: &str| text.trim().parse().ok();
        match text.split_once('/').and_then(|(part, parts)| number(part).zip(number(parts))) {
            Some((part, parts @ ..=MOST_PARTS)) if (1..=parts).contains(&part) => Ok(Split { part, parts }),
            _ => bail!("it takes the form K/N, such as 2/3, where K counts from 1 to N, and N is {MOST_PARTS} at most"),
        }
    }
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.part, self.parts)
    }
}
