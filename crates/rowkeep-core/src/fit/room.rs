//! What a file's field takes beyond what the column's type says, and columns whose misfits are NULL.

use std::fmt::Debug;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{BooleanArray, StringViewArray};

use super::{Fitted, Fitter, Miss};
use crate::{Cause, Value, Values};

/// A field of a file, whose width, character set or delimiter may have no room for a value.
pub trait Room: Debug + Send + Sync {
    /// `value` is of the column's type, and not NULL. `scratch` is empty, and is there to spell it in.
    fn lack(&self, value: Value, scratch: &mut String) -> Option<Lack>;

    fn nesting(&self) -> Nesting {
        Nesting::None
    }
}

/// How a file holds a list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Nesting {
    /// As text, in the spelling that it came in.
    None,
    /// As a JSON array, in which a string can spell any element.
    Json,
    /// As elements of their own type, in one dimension. The writer is given a JSON array.
    Typed,
}

/// The field of a list, which has room for any that it can nest.
impl Room for Nesting {
    fn lack(&self, _: Value, _: &mut String) -> Option<Lack> {
        None
    }

    fn nesting(&self) -> Nesting {
        *self
    }
}

pub struct Lack {
    pub cause: Cause,
    pub message: String,
    /// How many bytes of a text do fit, if cutting it helps.
    pub kept: Option<usize>,
}

impl Fitter {
    pub(super) fn fit_room(&self, room: &dyn Room, received: Values, Fitted { array, mut misfits }: Fitted) -> Fitted {
        let values = Values::new(array.as_ref());
        let mut scratch = String::new();
        let mut lacking = Vec::new();
        let mut cuts = Vec::new();
        for position in 0..array.len() {
            let value = values.get(position);
            scratch.clear();
            let lack = if value.is_null() { None } else { room.lack(value, &mut scratch) };
            let Some(Lack { cause, message, kept }) = lack else { continue };
            if misfits.binary_search_by_key(&position, |misfit| misfit.position).is_ok_and(|at| !misfits[at].cut) {
                continue;
            }
            let miss = Some(Box::new(Miss { cause, message, cut: kept }));
            cuts.extend(self.settle(position, received.get(position), miss, &mut lacking).map(|kept| (position, kept)));
        }
        // A value has one fault, and the later verdict is the stricter.
        misfits.retain(|misfit| lacking.binary_search_by_key(&misfit.position, |lack| lack.position).is_err());
        misfits.extend(lacking);
        misfits.sort_by_key(|misfit| misfit.position);
        let Some(texts) = array.as_string_view_opt().filter(|_| !cuts.is_empty()) else {
            return Fitted { array, misfits };
        };
        let mut texts: Vec<Option<&str>> = texts.iter().collect();
        for (position, kept) in cuts {
            texts[position] = texts[position].and_then(|text| text.get(..kept));
        }
        Fitted { array: Arc::new(StringViewArray::from(texts)), misfits }
    }

    /// Makes NULL of the values that would have their rows rejected.
    pub(super) fn forgive(&self, mut fitted: Fitted) -> Fitted {
        let mut is_faulty = vec![false; fitted.array.len()];
        fitted.misfits.iter().for_each(|misfit| is_faulty[misfit.position] = !misfit.cut);
        if let Ok(array) = arrow_select::nullif::nullif(&fitted.array, &BooleanArray::from(is_faulty)) {
            fitted.array = array;
            fitted.misfits.retain(|misfit| misfit.cut);
        }
        fitted
    }
}
