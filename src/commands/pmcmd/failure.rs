//! pmcmd's return codes.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

pub type PmcmdResult<T = ()> = Result<T, Failure>;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Code {
    Unavailable = 1,
    Unknown = 2,
    Failed = 3,
    Usage = 4,
    Internal = 5,
    NotRecoverable = 12,
    NoParameterFile = 17,
    MissingValues = 18,
    Ambiguous = 22,
    NoData = 23,
}

#[derive(Serialize, Deserialize)]
pub struct Failure {
    code: Code,
    message: String,
}

impl Code {
    pub fn because(self, message: impl Display) -> Failure {
        Failure { code: self, message: message.to_string() }
    }
}

impl Failure {
    /// Prints it where scripts look for it, on standard output, and gives its code.
    pub fn tell(self) -> u8 {
        super::say(format_args!("ERROR: {}", self.message));
        self.code as u8
    }
}

impl From<rowkeep_core::Error> for Failure {
    fn from(error: rowkeep_core::Error) -> Failure {
        Code::Internal.because(error)
    }
}
