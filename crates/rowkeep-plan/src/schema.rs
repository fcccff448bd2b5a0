//! The columns between two stages, as far as they are known.

use rowkeep_core::{DataType, Field, names};
use rowkeep_job::{Place, Problem, Selection};

use crate::ColumnId;

pub(crate) type Checked<T> = Result<T, Unplanned>;

/// Why something has no plan.
pub(crate) enum Unplanned {
    /// It rests on a file or a table that has not been seen, or on a stage that has a mistake.
    Unknown,
    Mistakes(Vec<Problem>),
}

impl From<Problem> for Unplanned {
    fn from(problem: Problem) -> Unplanned {
        Unplanned::Mistakes(vec![problem])
    }
}

impl FromIterator<Problem> for Unplanned {
    fn from_iter<I: IntoIterator<Item = Problem>>(problems: I) -> Unplanned {
        let problems = Vec::from_iter(problems);
        if problems.is_empty() { Unplanned::Unknown } else { Unplanned::Mistakes(problems) }
    }
}

impl IntoIterator for Unplanned {
    type Item = Problem;
    type IntoIter = std::vec::IntoIter<Problem>;

    fn into_iter(self) -> Self::IntoIter {
        match self {
            Unplanned::Unknown => Vec::new().into_iter(),
            Unplanned::Mistakes(problems) => problems.into_iter(),
        }
    }
}

pub(crate) trait At<T> {
    /// Makes an error a mistake at this place.
    fn at(self, place: &Place) -> Checked<T>;
}

impl<T> At<T> for rowkeep_core::Result<T> {
    fn at(self, place: &Place) -> Checked<T> {
        self.map_err(|error| place.failure(error).into())
    }
}

pub(crate) fn mistake<T>(place: &Place, message: impl std::fmt::Display) -> Checked<T> {
    Err(place.problem(message).into())
}

/// All of the results, or all of their mistakes.
pub(crate) fn all<T>(results: impl IntoIterator<Item = Checked<T>>) -> Checked<Vec<T>> {
    let mut so_far = Ok(Vec::new());
    for next in results {
        so_far = both(so_far, next).map(|(mut values, value)| {
            values.push(value);
            values
        });
    }
    so_far
}

pub(crate) fn both<A, B>(one: Checked<A>, other: Checked<B>) -> Checked<(A, B)> {
    match (one, other) {
        (Ok(one), Ok(other)) => Ok((one, other)),
        (one, other) => Err(one.err().into_iter().chain(other.err()).flatten().collect()),
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Schema {
    pub columns: Vec<Col>,
    /// There may be more: a file or table has not been seen, or an earlier stage has a mistake.
    pub open: bool,
    /// Its rows may be marked as other than inserts.
    pub marked: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Col {
    pub field: Field,
    /// The source and its field, while the column is still their text. That settles how it is spelled.
    pub origin: Option<(usize, usize)>,
    /// The stage that a join took it from, so that `stage.column` can tell it from a namesake.
    pub side: Option<String>,
    /// `None` until the stage that makes it has been planned.
    pub id: Option<ColumnId>,
}

impl From<Field> for Col {
    fn from(field: Field) -> Col {
        Col { field, origin: None, side: None, id: None }
    }
}

impl Schema {
    pub fn unknown() -> Schema {
        Schema { open: true, ..Schema::default() }
    }

    pub fn with(&self, columns: Vec<Col>) -> Schema {
        Schema { columns, ..*self }
    }

    pub fn and(&self, fields: impl IntoIterator<Item = Field>) -> Schema {
        self.with(self.columns.iter().cloned().chain(fields.into_iter().map(Col::from)).collect())
    }

    pub fn fields(&self) -> Vec<Field> {
        self.columns.iter().map(|column| column.field.clone()).collect()
    }

    pub fn types(&self) -> Vec<DataType> {
        self.columns.iter().map(|column| column.field.data_type.clone()).collect()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.columns.iter().map(|column| column.field.name.as_str())
    }

    pub fn find(&self, name: &str, place: &Place) -> Checked<usize> {
        let qualified = |column: &Col| {
            column.side.as_ref().is_some_and(|side| names::alike(&format!("{side}.{}", column.field.name), name))
        };
        match names::position(name, self.names()).or_else(|| self.columns.iter().position(qualified)) {
            Some(at)
                if self.names().filter(|other| *other == self.columns[at].field.name).count() > 1
                    && !qualified(&self.columns[at]) =>
            {
                mistake(place, format_args!("two columns are named '{name}'; write STAGE.{name}"))
            }
            Some(at) => Ok(at),
            None if self.open => Err(Unplanned::Unknown),
            None => {
                Err(place.problem(format_args!("there is no column '{name}'")).suggesting(name, self.names()).into())
            }
        }
    }

    /// The listed columns' positions, and they under their new names.
    pub fn select(&self, selections: &[Selection], place: &Place) -> Checked<(Vec<usize>, Schema)> {
        let pairs = selections
            .iter()
            .enumerate()
            .flat_map(|(at, selection)| selection.pairs().into_iter().map(move |pair| (at, pair)));
        let chosen = all(pairs.map(|(at, (new, old))| {
            let found = self.find(old, &place.at(at).at(new))?;
            let column = self.columns[found].clone();
            Ok((found, Col { field: Field::new(new, column.field.data_type), side: None, ..column }))
        }))?;
        let (positions, columns) = chosen.into_iter().unzip();
        Ok((positions, Schema { open: false, ..self.with(columns) }))
    }

    pub fn check_distinct(&self, place: &Place) -> Checked<()> {
        let mut seen = std::collections::HashSet::new();
        let Some(twice) = self.names().find(|name| !seen.insert(name.to_lowercase())) else { return Ok(()) };
        let help = Some("give one another name, with `new: old` under `select` or `return`".into());
        Err(Problem { help, ..place.key_problem(format_args!("two columns are named '{twice}'")) }.into())
    }
}

/// The type that holds the values of both, if they are of one kind.
pub(crate) fn common_type(one: &DataType, other: &DataType) -> Option<DataType> {
    use DataType::*;
    /// The decimals that a `numeric` without limits keeps where it has to meet another type.
    const OPEN_SCALE: u8 = 15;
    let scale = |exact: &DataType| match exact {
        Decimal { scale, .. } => *scale,
        Numeric { .. } => OPEN_SCALE,
        _ => 0,
    };
    Some(match (one, other) {
        _ if one == other && !matches!(one, Numeric { .. }) => one.clone(),
        (Integer { .. } | Boolean, Integer { .. } | Boolean) => DataType::BIGINT,
        (Real | Double, number) | (number, Real | Double) if number.is_number() => Double,
        _ if one.is_number() && other.is_number() => {
            Decimal { precision: DataType::MAX_PRECISION, scale: scale(one).max(scale(other)) }
        }
        (Timestamp { zoned: true, .. }, date) | (date, Timestamp { zoned: true, .. }) if date.is_date() => {
            Timestamp { precision: 6, zoned: true }
        }
        _ if one.is_date() && other.is_date() => DataType::TIMESTAMP,
        (Time { .. }, Time { .. }) => Time { precision: 6 },
        (Text { .. } | Uuid | Other(_), Text { .. } | Uuid | Other(_)) => DataType::TEXT,
        (Json { .. }, Json { .. }) => DataType::JSON,
        _ if [one, other].iter().all(|it| it.is_structured() || matches!(it, Text { .. } | Uuid)) => DataType::TEXT,
        _ => return None,
    })
}
