//! The names, columns and keys of the four PMERR tables.

use rowkeep_core::{Result, TableName, bail};

use crate::driver::Driver;
use crate::typed_name::{Part, TypedName};

const NUMBER: &str = "bigint";
const KEY_NUMBER: &str = "bigint NOT NULL";
const NAME: &str = "varchar(240)";
const KEY_NAME: &str = "varchar(240) NOT NULL";
const LINE: &str = "varchar(2000)";
const TIME: &str = "timestamp";

/// Leaves room for the name of a table's key in PostgreSQL's 63 bytes.
const LONGEST_PREFIX: usize = 63 - "PMERR_TRANS_PK".len();

type Definition = (&'static str, &'static str);

pub struct Layout {
    name: &'static str,
    /// Those between the columns that all four tables start and end with.
    own_columns: &'static [Definition],
}

pub const SESSIONS: Layout = Layout {
    name: "PMERR_SESS",
    own_columns: &[
        ("SESS_START_TIME", TIME),
        ("SESS_UTC_TIME", NUMBER),
        ("REPOSITORY_NAME", NAME),
        ("FOLDER_NAME", NAME),
        ("WORKFLOW_NAME", NAME),
        ("TASK_INST_PATH", NAME),
        ("MAPPING_NAME", NAME),
    ],
};

pub const MESSAGES: Layout = Layout {
    name: "PMERR_MSG",
    own_columns: &[
        ("TRANS_MAPPLET_INST", NAME),
        ("TRANS_NAME", KEY_NAME),
        ("TRANS_GROUP", NAME),
        ("TRANS_PART_INDEX", NUMBER),
        ("TRANS_ROW_ID", KEY_NUMBER),
        ("ERROR_SEQ_NUM", KEY_NUMBER),
        ("ERROR_TIMESTAMP", TIME),
        ("ERROR_UTC_TIME", NUMBER),
        ("ERROR_CODE", NUMBER),
        ("ERROR_MSG", LINE),
        ("ERROR_TYPE", NUMBER),
    ],
};

pub const DATA: Layout = Layout {
    name: "PMERR_DATA",
    own_columns: &[
        ("TRANS_MAPPLET_INST", NAME),
        ("TRANS_NAME", KEY_NAME),
        ("TRANS_GROUP", NAME),
        ("TRANS_PART_INDEX", NUMBER),
        ("TRANS_ROW_ID", KEY_NUMBER),
        ("TRANS_ROWDATA", LINE),
        ("SOURCE_ROW_ID", NUMBER),
        ("SOURCE_ROW_TYPE", NUMBER),
        ("SOURCE_ROW_DATA", LINE),
    ],
};

pub const STAGES: Layout = Layout {
    name: "PMERR_TRANS",
    own_columns: &[
        ("TRANS_MAPPLET_INST", NAME),
        ("TRANS_NAME", KEY_NAME),
        ("TRANS_GROUP", NAME),
        ("TRANS_ATTR", LINE),
        ("SRC_MAPPLET_INST", NAME),
        ("SOURCE_NAME", NAME),
        ("SOURCE_ATTR", LINE),
    ],
};

pub const ALL: [&Layout; 4] = [&SESSIONS, &MESSAGES, &DATA, &STAGES];

impl Layout {
    pub fn columns(&self) -> impl Iterator<Item = Definition> {
        let first = [
            ("REPOSITORY_GID", NAME),
            ("WORKFLOW_RUN_ID", KEY_NUMBER),
            ("WORKLET_RUN_ID", NUMBER),
            ("SESS_INST_ID", KEY_NUMBER),
        ];
        first.into_iter().chain(self.own_columns.iter().copied()).chain([("LINE_NO", KEY_NUMBER)])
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
        let part = |text: &str| Part { text: text.into(), quoted: false };
        Ok(TypedName { schema: schema.map(part), table: part(&table) })
    }

    /// The names are left unquoted, so that users' queries need no quotes either.
    pub fn definition<D: Driver>(&self, table: &TableName, typed: &TypedName) -> String {
        let schema = table.schema.as_ref().map(|schema| D::quote(schema) + ".").unwrap_or_default();
        let columns: String = self.columns().map(|(name, data_type)| format!("  {name} {data_type},\n")).collect();
        let key = self.columns().filter(|(_, data_type)| [KEY_NUMBER, KEY_NAME].contains(data_type));
        let (key, name) = (key.map(|(name, _)| name).collect::<Vec<_>>().join(", "), &typed.table.text);
        format!("CREATE TABLE IF NOT EXISTS {schema}{name} (\n{columns}  CONSTRAINT {name}_PK PRIMARY KEY ({key})\n)")
    }
}

fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
