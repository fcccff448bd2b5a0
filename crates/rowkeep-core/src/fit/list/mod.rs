//! Fitting into lists. The elements of all rows are fitted as one column, so each is judged like any other value.

mod notation;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, StringViewBuilder};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};

use self::notation::{Notation, Written};
use super::{Converted, Fitted, Fitter, Nesting, miss};
use crate::parse::Spelling;
use crate::{Cause, Column, DataType, Result, Value, Values, bail};

/// The elements of lists that were fitted for [`Nesting::Typed`], and how many each list has.
pub fn elements(lists: &ArrayRef, of: &DataType) -> Result<(ArrayRef, Vec<usize>)> {
    let mut texts = StringViewBuilder::new();
    let mut lengths = Vec::with_capacity(lists.len());
    for text in lists.as_string_view() {
        let Some(list) = Written::read(text.unwrap_or("[]"), of.is_json()).filter(Written::is_flat) else {
            bail!("a value of the type {of}[] is not a list of one dimension")
        };
        list.add_elements_to(&mut texts);
        lengths.push(list.elements.len());
    }
    let fitted = Fitter::new(Column::new("an element", of.clone())).fit(&(Arc::new(texts.finish()) as ArrayRef));
    match fitted.misfits.first() {
        Some(misfit) => bail!("{}", misfit.fault.message),
        None => Ok((fitted.array, lengths)),
    }
}

/// The elements of one list in either notation, unless it holds JSON.
pub(super) fn element_texts(text: &str) -> Vec<Option<Cow<'_, str>>> {
    Written::read(text, false).map(|list| list.elements).unwrap_or_default()
}

impl Fitter {
    pub(super) fn list_column(&self, input: &ArrayRef, nesting: Nesting) -> Fitted {
        let notation = match nesting {
            Nesting::None => self.column.rules.array_literals.then_some(Notation::Literal),
            Nesting::Json | Nesting::Typed => Some(Notation::Json),
        };
        if notation.is_none() && self.from.as_ref() == Some(&self.column.data_type) {
            return self.strings(input, |value| self.unparsed(value));
        }
        let of = self.column.data_type.element();
        let received = Values::new(input.as_ref());
        let mut texts = StringViewBuilder::new();
        let read = |position| {
            let Value::Text(text) = received.get(position) else { return None };
            let list = Written::read(text, of.is_json())?;
            let start = texts.len();
            list.add_elements_to(&mut texts);
            Some((list, start..texts.len()))
        };
        let lists: Vec<_> = (0..input.len()).map(read).collect();
        let elements = self.element_fitter(nesting).fit(&(Arc::new(texts.finish()) as ArrayRef));

        let mut fitted = StringViewBuilder::with_capacity(input.len());
        let mut misfits = Vec::new();
        for (position, list) in lists.into_iter().enumerate() {
            let value = received.get(position);
            let converted = match (list, value) {
                (Some((list, places)), _) => self.list(value, &list, (&elements, places), notation, nesting),
                (None, Value::Null | Value::Text("")) => Ok(None),
                (None, _) => {
                    let wrong = "is not a list such as [1,2] or {1,2}";
                    miss(Cause::InvalidValue, self.complaint(&value.to_string(), wrong), None)
                }
            };
            fitted.append_option(match converted {
                Ok(None) if self.column.not_null => self.settle(position, value, None, &mut misfits),
                Ok(list) => list,
                Err(miss) => self.settle(position, value, Some(miss), &mut misfits),
            });
        }
        Fitted { array: Arc::new(fitted.finish()), misfits }
    }

    pub(super) fn element_fitter(&self, nesting: Nesting) -> Fitter {
        let mut rules = self.column.rules.clone();
        if nesting == Nesting::Json {
            rules.admit_rare_values();
        }
        let name = format!("an element of {}", self.column.name);
        Fitter {
            column: Column { rules, ..Column::new(name, self.column.data_type.element().clone()) },
            // Both notations of a list have commas between the elements, and so a point within them.
            spelling: Spelling { mask: self.spelling.mask.clone(), ..Spelling::default() },
            null_on_error: false,
            from: self.from.as_ref().filter(|from| from.is_list()).map(|list| list.element().clone()),
            ..self.clone()
        }
    }

    /// `places` are those of the list's own among `elements`. Without a `notation`, it keeps the one that it has.
    fn list<'a>(
        &self,
        value: Value<'a>,
        list: &Written,
        (elements, places): (&Fitted, Range<usize>),
        notation: Option<Notation>,
        nesting: Nesting,
    ) -> Converted<Cow<'a, str>> {
        let complaint = |wrong| self.complaint(&value.to_string(), wrong);
        if nesting == Nesting::Typed && !list.is_flat() {
            return miss(
                Cause::InvalidValue,
                complaint("has lists within it, which only json or text holds here"),
                None,
            );
        }
        if notation == Some(Notation::Literal) && !list.is_rectangular() {
            return miss(Cause::InvalidValue, complaint("has inner lists that are empty or differ in length"), None);
        }
        let [start, end] = [places.start, places.end].map(|at| elements.misfits.partition_point(|it| it.position < at));
        let worst = elements.misfits[start..end].iter().min_by_key(|misfit| misfit.cut);
        if let Some(misfit) = worst.filter(|misfit| !misfit.cut) {
            return miss(misfit.fault.cause, misfit.fault.message.clone(), None);
        }
        if places.clone().zip(&list.elements).any(|(at, text)| text.is_some() && elements.array.is_null(at)) {
            return miss(Cause::InvalidValue, complaint("has an empty element"), None);
        }
        let values = Values::new(elements.array.as_ref());
        let of = self.column.data_type.element();
        let spelled = Some(match (notation, value) {
            (None, Value::Text(text)) if worst.is_none() => text.into(),
            _ => list.spell(notation.unwrap_or(list.notation), of, places.map(|at| values.get(at))).into(),
        });
        match worst {
            Some(misfit) => miss(misfit.fault.cause, misfit.fault.message.clone(), spelled),
            None if notation == Some(Notation::Json) && !list.bounds.is_empty() => {
                miss(Cause::Overflow, complaint("would lose its bounds"), spelled)
            }
            None => Ok(spelled),
        }
    }
}
