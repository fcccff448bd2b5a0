//! All that a database defines, as far as a copy of it has to know. Expressions are in the database's own SQL.

use std::sync::Arc;

use crate::{Column, DataType, Result, Source, TableName};

/// After the address of an SQLite file, it makes every column one of text, which spells values just as they are stored.
pub const AS_STORED: &str = "?values=as-stored";

/// What a copy of a whole database asks of a connection. No transaction may be open.
pub trait Schemas {
    fn schema(&mut self) -> Result<Schema>;

    /// The type of a drafted column, as `CREATE TABLE` spells it.
    fn declare(&self, column: &Column) -> String;

    /// What follows the closing bracket of `CREATE TABLE`.
    fn table_options(&self) -> &'static str;

    /// Runs and commits rowkeep's own statements. They are one transaction, unless definitions commit.
    fn define(&mut self, statements: &[String]) -> Result<Result<(), Objection>>;

    fn finds_rows(&mut self, query: &str) -> Result<bool>;

    /// Makes this connection check no foreign keys, and run none of their actions. Only MySQL and SQLite can.
    fn ignore_foreign_keys(&mut self) -> Result<()>;

    /// Lets other connections enter the same snapshot of these tables, for as long as this one lasts. It gives what
    /// they have to name, or `None` if it can't. Writers may have to wait meanwhile.
    fn share_snapshot(&mut self, tables: &[TableName]) -> Result<Option<String>>;

    /// Makes it a reader of one query after another. It says whether they all see the same moment.
    fn into_snapshot(self: Box<Self>, shared: Option<&str>) -> Result<(Arc<dyn Supplier>, bool)>;
}

/// Gives the rows of queries, as [`crate::Reader::read_typed`] does.
pub trait Supplier: Send + Sync {
    fn read(&self, query: &str, types: &[Option<DataType>]) -> Result<Box<dyn Source>>;
}

/// Why one of several statements was refused.
#[derive(Debug)]
pub struct Objection {
    /// The statement's position.
    pub statement: usize,
    pub blame: Blame,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blame {
    /// Some of the table's rows stand in its way.
    Rows,
    /// The database has no such thing, or not for these columns.
    Definition,
}

#[derive(Clone, Debug, Default)]
pub struct Schema {
    /// PostgreSQL's, by name.
    pub schemas: Vec<String>,
    pub tables: Vec<Definition>,
    /// Those that are objects of their own, and no part of an identity column.
    pub sequences: Vec<Sequence>,
    pub others: Vec<Other>,
}

/// Something that is only known by its name, such as a view.
#[derive(Clone, Debug, PartialEq)]
pub struct Other {
    /// In the plural.
    pub kind: String,
    pub name: String,
}

impl Other {
    pub const VIEWS: &str = "views";
    pub const PARTITIONS: &str = "partitions, whose rows go into one table";
    pub const INHERITANCE: &str = "inheritance; each table has only its own rows";
    pub const PARTITION_KEYS: &str = "keys and indexes of single partitions";

    /// Whether it may act on the rows that are written.
    pub fn is_code(&self) -> bool {
        self.kind.contains("triggers") || self.kind == "rules"
    }

    pub fn new(kind: impl Into<String>, name: impl Into<String>) -> Other {
        Other { kind: kind.into(), name: name.into() }
    }
}

/// A table.
#[derive(Clone, Debug, Default)]
pub struct Definition {
    pub name: TableName,
    /// Whether its name finds it without its schema.
    pub on_path: bool,
    /// Roughly, in bytes.
    pub size: u64,
    /// A query of it also gives the rows of the tables that inherit from it, unless it says ONLY.
    pub has_heirs: bool,
    /// A foreign key refers to it that no table's definition has, such as that of a single partition.
    pub has_unseen_children: bool,
    /// A check, a default or a policy of it calls a function of the users' own, which may read or write any table.
    pub calls_functions: bool,
    /// Its storage engine has no transactions, and so no snapshots.
    pub lacks_transactions: bool,
    /// Why this user can't read all of it.
    pub refusal: Option<String>,
    pub comment: Option<String>,
    /// What follows the closing bracket, for the same kind of database.
    pub options: String,
    pub columns: Vec<ColumnDefinition>,
    /// With the primary key and the unique keys.
    pub indexes: Vec<Index>,
    pub checks: Vec<Check>,
    pub foreign_keys: Vec<ForeignKey>,
    pub others: Vec<Other>,
}

impl Definition {
    /// Its name for people, without quotes.
    pub fn label(&self) -> String {
        if self.on_path { self.name.name.clone() } else { self.name.to_string() }
    }

    /// Whether writing to it may change what a query of another table gives.
    pub fn may_change_other_tables(&self) -> bool {
        let is_link =
            |other: &Other| other.is_code() || [Other::INHERITANCE, Other::PARTITIONS].contains(&&*other.kind);
        self.has_heirs || self.calls_functions || self.others.iter().any(is_link)
    }

    /// Why what becomes of a row may depend on other rows, even on those with other keys.
    pub fn order_dependence(&self) -> Option<String> {
        let code = if self.others.iter().any(Other::is_code) {
            "a trigger or a rule"
        } else if self.calls_functions {
            "a function in a check, a default or a policy"
        } else {
            return None;
        };
        Some(format!("{code} of {} may depend on the rows that came before", self.name))
    }

    pub fn primary_key(&self) -> Option<&Index> {
        self.indexes.iter().find(|index| index.kind == IndexKind::PrimaryKey)
    }

    /// The column of exactly this name, or else one that differs in letter case.
    pub fn position(&self, name: &str) -> Option<usize> {
        let names = || self.columns.iter().map(|column| &column.name);
        let lower = name.to_lowercase();
        names().position(|own| own == name).or_else(|| names().position(|own| own.to_lowercase() == lower))
    }
}

#[derive(Clone, Debug, Default)]
pub struct ColumnDefinition {
    pub name: String,
    pub not_null: bool,
    pub default: Option<String>,
    /// The clause by which the database computes it.
    pub generation: Option<String>,
    pub identity: Option<Identity>,
    /// MySQL's expression for the value that an update gives it.
    pub on_update: Option<String>,
    /// As it follows COLLATE, unless it is the database's default.
    pub collation: Option<String>,
    pub ignores_case: bool,
    /// PostgreSQL's `char`, whose values are read with blanks at their ends that don't count.
    pub is_padded: bool,
    /// The only values that it takes.
    pub labels: Option<Vec<String>>,
    pub comment: Option<String>,
}

/// How a column numbers new rows.
#[derive(Clone, Debug)]
pub struct Identity {
    /// `None` if it follows from the rows alone.
    pub next: Option<i128>,
    pub step: i64,
    /// It takes no values from an ordinary INSERT.
    pub is_always: bool,
    /// Its bounds, in PostgreSQL's words.
    pub options: String,
    /// The position of its sequence in the schema, if its default draws on one.
    pub sequence: Option<usize>,
}

impl Identity {
    pub fn going_on_at(next: Option<i128>) -> Identity {
        Identity { next, step: 1, is_always: false, options: String::new(), sequence: None }
    }
}

#[derive(Clone, Debug)]
pub struct Sequence {
    pub name: TableName,
    pub on_path: bool,
    /// What follows its name in `CREATE SEQUENCE`.
    pub options: String,
    /// `None` if the user may not read it.
    pub next: Option<i128>,
    pub step: i64,
    /// The table and the column that it is dropped with.
    pub owner: Option<(TableName, String)>,
    /// The tables whose defaults draw on it.
    pub users: Vec<TableName>,
}

#[derive(Clone, Debug, Default)]
pub struct Index {
    /// Empty if it has none of its own.
    pub name: String,
    pub kind: IndexKind,
    pub parts: Vec<IndexPart>,
    /// Only the rows that meet it are in the index.
    pub condition: Option<String>,
    /// What only its own kind of database has, if there is any such thing.
    pub peculiarity: Option<String>,
    /// Its definition for the same kind of database: all of a constraint's, and else what follows the table's name.
    pub own: Option<String>,
    /// It compares by a collation that is not its columns', and which only `own` tells.
    pub has_own_collation: bool,
    pub is_deferrable: bool,
    pub comment: Option<String>,
}

impl Index {
    /// `None` if a part is an expression.
    pub fn columns(&self) -> Option<Vec<&str>> {
        self.parts.iter().map(|part| (!part.is_expression).then_some(part.text.as_str())).collect()
    }

    /// The columns whose values it keeps unique among all rows.
    pub fn unique_columns(&self) -> Option<Vec<&str>> {
        self.columns().filter(|_| self.kind.is_unique() && self.condition.is_none())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum IndexKind {
    PrimaryKey,
    UniqueConstraint,
    UniqueIndex,
    /// PostgreSQL's constraint against rows that overlap.
    Exclusion,
    #[default]
    Plain,
}

impl IndexKind {
    pub fn is_unique(self) -> bool {
        self <= IndexKind::UniqueIndex
    }

    pub fn is_constraint(self) -> bool {
        !matches!(self, IndexKind::UniqueIndex | IndexKind::Plain)
    }
}

#[derive(Clone, Debug, Default)]
pub struct IndexPart {
    /// A column's name, or an expression.
    pub text: String,
    pub is_expression: bool,
    pub descends: bool,
    /// MySQL may index only so many characters of a value.
    pub prefix: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Check {
    /// Empty if it has none.
    pub name: String,
    pub condition: String,
    pub comment: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct ForeignKey {
    /// Empty if it has none.
    pub name: String,
    pub columns: Vec<String>,
    pub parent: TableName,
    pub parent_columns: Vec<String>,
    pub on_delete: Action,
    pub on_update: Action,
    /// A key that is partly NULL is refused.
    pub matches_fully: bool,
    pub deferral: Deferral,
    pub comment: Option<String>,
}

/// What becomes of a row whose parent is deleted, or gets another key.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Action {
    #[default]
    Nothing,
    Restrict,
    Cascade,
    SetNull,
    SetDefault,
}

impl Action {
    const ALL: [Action; 5] = [Action::Nothing, Action::Restrict, Action::Cascade, Action::SetNull, Action::SetDefault];

    pub fn sql(self) -> &'static str {
        ["NO ACTION", "RESTRICT", "CASCADE", "SET NULL", "SET DEFAULT"][self as usize]
    }

    pub fn of_sql(words: &str) -> Action {
        Action::ALL.into_iter().find(|action| action.sql() == words).unwrap_or_default()
    }

    pub fn changes_rows(self) -> bool {
        !matches!(self, Action::Nothing | Action::Restrict)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Deferral {
    #[default]
    Never,
    OnRequest,
    Initially,
}
