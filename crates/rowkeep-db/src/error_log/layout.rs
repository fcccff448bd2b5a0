//! The names, columns and keys of the four PMERR tables.

use rowkeep_core::{DataType, Result, TableName, bail};

use self::Content::{KeyName, KeyNumber, Line, Name, Number, Time};
use crate::bookkeeping::{self, varchar};
use crate::dialect::Dialect;
use crate::typed_name::{NamePart, TypedName};

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Number,
    KeyNumber,
    Name,
    KeyName,
    Line,
    Time,
}

impl Content {
    fn is_key(self) -> bool {
        matches!(self, KeyNumber | KeyName)
    }

    fn declare(self, dialect: &dyn Dialect) -> String {
        let data_type = match self {
            Number | KeyNumber => DataType::BIGINT,
            Name | KeyName => varchar(240),
            Line => varchar(2000),
            Time => DataType::TIMESTAMP,
        };
        dialect.declare_own(&data_type) + if self.is_key() { " NOT NULL" } else { "" }
    }
}

/// Leaves room for the name of a table's key in PostgreSQL's 63 bytes.
const LONGEST_PREFIX: usize = 63 - "PMERR_TRANS_PK".len();

type Definition = (&'static str, Content);

pub struct Layout {
    name: &'static str,
    /// Those between the columns that all four tables start and end with.
    own_columns: &'static [Definition],
}

pub const SESSIONS: Layout = Layout {
    name: "PMERR_SESS",
    own_columns: &[
        ("SESS_START_TIME", Time),
        ("SESS_UTC_TIME", Number),
        ("REPOSITORY_NAME", Name),
        ("FOLDER_NAME", Name),
        ("WORKFLOW_NAME", Name),
        ("TASK_INST_PATH", Name),
        ("MAPPING_NAME", Name),
    ],
};

pub const MESSAGES: Layout = Layout {
    name: "PMERR_MSG",
    own_columns: &[
        ("TRANS_MAPPLET_INST", Name),
        ("TRANS_NAME", KeyName),
        ("TRANS_GROUP", Name),
        ("TRANS_PART_INDEX", Number),
        ("TRANS_ROW_ID", KeyNumber),
        ("ERROR_SEQ_NUM", KeyNumber),
        ("ERROR_TIMESTAMP", Time),
        ("ERROR_UTC_TIME", Number),
        ("ERROR_CODE", Number),
        ("ERROR_MSG", Line),
        ("ERROR_TYPE", Number),
    ],
};

pub const DATA: Layout = Layout {
    name: "PMERR_DATA",
    own_columns: &[
        ("TRANS_MAPPLET_INST", Name),
        ("TRANS_NAME", KeyName),
        ("TRANS_GROUP", Name),
        ("TRANS_PART_INDEX", Number),
        ("TRANS_ROW_ID", KeyNumber),
        ("TRANS_ROWDATA", Line),
        ("SOURCE_ROW_ID", Number),
        ("SOURCE_ROW_TYPE", Number),
        ("SOURCE_ROW_DATA", Line),
    ],
};

pub const STAGES: Layout = Layout {
    name: "PMERR_TRANS",
    own_columns: &[
        ("TRANS_MAPPLET_INST", Name),
        ("TRANS_NAME", KeyName),
        ("TRANS_GROUP", Name),
        ("TRANS_ATTR", Line),
        ("SRC_MAPPLET_INST", Name),
        ("SOURCE_NAME", Name),
        ("SOURCE_ATTR", Line),
    ],
};

pub const ALL: [&Layout; 4] = [&SESSIONS, &MESSAGES, &DATA, &STAGES];

impl Layout {
    pub fn columns(&self) -> impl Iterator<Item = Definition> {
        let first = [
            ("REPOSITORY_GID", Name),
            ("WORKFLOW_RUN_ID", KeyNumber),
            ("WORKLET_RUN_ID", Number),
            ("SESS_INST_ID", KeyNumber),
        ];
        first.into_iter().chain(self.own_columns.iter().copied()).chain([("LINE_NO", KeyNumber)])
    }

    pub fn typed_name(&self, prefix: &str) -> Result<TypedName> {
        let (schema, start) = prefix.split_once('.').map_or((None, prefix), |(schema, start)| (Some(schema), start));
        let table = format!("{start}{}", self.name);
        if !is_plain(&table) || !schema.is_none_or(is_plain) {
            bail!(
                "'{prefix}' can't be the error tables' prefix; write PREFIX or SCHEMA.PREFIX in letters, digits \
                 and underscores, with no digit first"
            );
        }
        if start.len() > LONGEST_PREFIX {
            bail!("the error tables' prefix '{start}' is longer than {LONGEST_PREFIX} characters");
        }
        let part = |text: &str| NamePart { text: text.into(), quoted: false };
        Ok(TypedName { schema: schema.map(part), table: part(&table) })
    }

    /// The names are left unquoted, so that users' queries need no quotes either.
    pub fn definition(&self, dialect: &dyn Dialect, table: &TableName, typed: &TypedName) -> String {
        let schema = table.schema.as_ref().map(|schema| dialect.quote(schema) + ".").unwrap_or_default();
        let mut parts: Vec<_> =
            self.columns().map(|(name, content)| format!("{name} {}", content.declare(dialect))).collect();
        let key = self.columns().filter(|(_, content)| content.is_key());
        let key = key.map(|(name, _)| name).collect::<Vec<_>>().join(", ");
        let name = &typed.table.text;
        parts.push(format!("CONSTRAINT {name}_PK PRIMARY KEY ({key})"));
        bookkeeping::definition(dialect, &format!("{schema}{name}"), &parts)
    }
}

fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
