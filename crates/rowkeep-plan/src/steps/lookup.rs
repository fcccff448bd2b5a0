//! Lookups: connected, called from expressions, and dynamic.

use std::cmp::Ordering;

use rowkeep_core::fit::Policy;
use rowkeep_core::{Column, DataType, Field, names};
use rowkeep_job::{Dynamic, DynamicOptions, Expression as Text, LookupSpec, Multiple, Place};
use rowkeep_steps::{Budget, CacheRules, Convert, Pick};

use super::lookup_condition::comparisons;
use super::lookup_operators::{DynamicLookupStep, LookupPlan, LookupStep, OurValues, Signature};
use crate::planner::{Planned, Planner};
use crate::schema::{Checked, Col, Schema, all, both, common_type, mistake};
use crate::wishes::Wishes;
use crate::{Formulas, KeyColumn, OperatorPlan, Step};

/// One comparison: a column of the source, and what of ours it is compared with.
struct Test {
    column: usize,
    holds_if: Vec<Ordering>,
    ours: String,
    place: Place,
}

impl Planner<'_> {
    pub(super) fn lookup(
        &mut self,
        name: &str,
        spec: &LookupSpec,
        input: Option<&Schema>,
        place: &Place,
    ) -> Checked<Planned> {
        let returned_names =
            spec.returned.iter().flat_map(|selection| selection.pairs()).map(|(_, old)| old.to_string());
        let wishes = Wishes {
            names: spec.on.keys().cloned().chain(returned_names).collect(),
            is_lookup: true,
            ..Wishes::default()
        };
        let planned = self.open(name, &spec.source, wishes, &place.at("source")).and_then(|(_, typing, cached)| {
            let (tests, (returned, added)) =
                both(tests(spec, &cached, place), cached.select(&spec.returned, &place.at("return")))?;
            let pick = match spec.multiple.unwrap_or(Multiple::Any) {
                Multiple::Any | Multiple::First => Pick::First,
                Multiple::Last => Pick::Last,
                Multiple::Error => Pick::Error,
                Multiple::All if input.is_some() && spec.dynamic.is_none() => Pick::All,
                Multiple::All => {
                    return mistake(&place.at("multiple"), "only a static lookup with `from` can give all matches");
                }
            };
            let parts = Parts { name, spec, typing, cached, tests, returned, added, pick };
            match input {
                Some(_) if !spec.arguments.is_empty() => {
                    mistake(&place.at("arguments"), "`arguments` is for a lookup without `from`")
                }
                Some(input) => self.connected(spec, parts, input, place),
                None => self.called(parts, place),
            }
        });
        if planned.is_err() {
            // So that its calls are not reported as mistakes too.
            self.scope.has_unknown_lookups |= input.is_none();
            // Our side can be checked without the source.
            let ours = input.iter().flat_map(|input| {
                spec.on
                    .iter()
                    .map(|(theirs, ours)| self.our_column(ours, input, &place.at("on").at(theirs)).map(drop))
                    .collect::<Vec<_>>()
            });
            return both(planned, all(ours.collect::<Vec<_>>())).map(|(planned, _)| planned);
        }
        planned
    }

    /// A column of ours by its name, or else an expression.
    fn our_column(&self, ours: &str, input: &Schema, place: &Place) -> Checked<Option<usize>> {
        let is_name = ours.starts_with(char::is_alphabetic)
            && ours.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        if is_name && !ours.eq_ignore_ascii_case("sysdate") {
            input.find(ours, place).map(Some)
        } else {
            Ok(names::position(ours, input.names()))
        }
    }

    /// What has to be computed of our rows for these values, and where each then stands.
    fn our_values<'t>(
        &mut self,
        wanted: impl Iterator<Item = (&'t str, &'t Place)>,
        input: &Schema,
    ) -> Checked<(Formulas, Vec<(usize, Col)>)> {
        let mut append = Formulas::default();
        let columns = all(wanted.map(|(ours, place)| {
            if let Some(at) = self.our_column(ours, input, place)? {
                self.note_reads(0, [at]);
                return Ok((at, input.columns[at].clone()));
            }
            let expression = self.expression(&Text(ours.into()), input, &place.at("part"))?;
            let column = Field::new(ours, expression.data_type()).into();
            append.0.push((ours.into(), ours.into()));
            Ok((input.columns.len() + append.0.len() - 1, column))
        }))?;
        Ok((append, columns))
    }

    /// Adds the table to the plan's lookups, and gives its position. Its columns are the tested ones in `types`, then `others`.
    fn table(
        &mut self,
        parts: Parts,
        types: &[DataType],
        others: &[(usize, DataType)],
        place: &Place,
    ) -> Checked<usize> {
        let keys = parts.tests.iter().zip(types).map(|(test, data_type)| (test.column, data_type.clone()));
        let columns: Vec<(usize, DataType)> = keys.chain(others.iter().cloned()).collect();
        // Each goes straight from the source's text to the type that it is cached in.
        let wanted: Vec<_> =
            columns.iter().map(|(at, data_type)| (*at, &parts.cached.columns[*at], data_type.clone())).collect();
        let mut convert = self.convert(&wanted, place)?;
        for ((at, fitter), (_, data_type)) in convert.0.iter_mut().zip(&columns) {
            if let Some(mut typing) = parts
                .typing
                .0
                .get(*at)
                .and_then(|(_, typing)| typing.clone())
                .filter(|it| !it.column.data_type.is_text() || fitter.is_none())
            {
                typing.column = Column { data_type: data_type.clone(), ..typing.column };
                *fitter = Some(typing);
            }
            // Under `pick`, the source's text has its columns elsewhere.
            *at = parts.typing.0.get(*at).map_or(*at, |(in_text, _)| *in_text);
        }
        let signs = |test: Test| test.holds_if.into_iter().map(|ordering| ordering as i8).collect();
        let position = self.plan.lookups.len();
        self.plan.lookups.push(LookupPlan {
            name: parts.name.into(),
            convert: uncut(convert),
            types: columns.into_iter().map(|(_, data_type)| data_type).collect(),
            tests: parts.tests.into_iter().map(signs).collect(),
            ignore_case: parts.spec.ignore_case,
            in_source_order: parts.spec.in_source_order,
            pick: parts.pick,
            signature: None,
        });
        if let Some(source) = self.sources.last_mut().filter(|source| source.name == parts.name) {
            source.lookup = Some(position);
        }
        Ok(position)
    }

    fn called(&mut self, parts: Parts, place: &Place) -> Checked<Planned> {
        let [returned] = parts.returned[..] else {
            return mistake(&place.at("return"), "a lookup without `from` returns one column");
        };
        let own_type = |at: usize| parts.cached.columns[at].field.data_type.clone();
        let types: Vec<DataType> = parts.tests.iter().map(|test| roomy(&own_type(test.column))).collect();
        let listed = &parts.spec.arguments;
        if let Some((_, twice)) =
            listed.iter().enumerate().find(|(at, name)| listed[..*at].iter().any(|it| names::alike(it, name)))
        {
            return mistake(&place.at("arguments"), format_args!("'{twice}' is listed twice"));
        }
        let mut arguments: Vec<(&str, Option<DataType>)> = listed.iter().map(|name| (name.as_str(), None)).collect();
        let mut fitters = Vec::new();
        for (test, data_type) in parts.tests.iter().zip(&types) {
            let at = names::position(&test.ours, arguments.iter().map(|(name, _)| *name)).unwrap_or(arguments.len());
            if at == arguments.len() {
                if !listed.is_empty() {
                    return mistake(&test.place, format_args!("'{}' is not among the `arguments`", test.ours));
                }
                arguments.push((&test.ours, None));
            }
            arguments[at].1.get_or_insert(data_type.clone());
            fitters.push((at, Some(rowkeep_core::fit::Fitter::new(Column::new(&test.ours, data_type.clone())))));
        }
        // An unused argument is text, which takes a value of any type.
        let arguments = arguments.into_iter().map(|(_, data_type)| data_type.unwrap_or(DataType::TEXT)).collect();
        let result = own_type(returned);
        let position = self.table(parts, &types, &[(returned, result.clone())], place)?;
        let lookup = &mut self.plan.lookups[position];
        lookup.signature = Some(Signature { arguments, keys: Convert(fitters), result });
        // Expressions are only checked against this table, so it stays empty.
        let empty = lookup.table(Budget::new(0, self.plan.cache.clone()));
        self.scope.context.lookups.extend(lookup.callee(&empty));
        self.scope.called.push(self.plan.stages.len());
        Ok(Planned::without_operator(Schema::default()))
    }

    fn connected(&mut self, spec: &LookupSpec, parts: Parts, input: &Schema, place: &Place) -> Checked<Planned> {
        let options = match &spec.dynamic {
            None | Some(Dynamic::Switch(false)) => None,
            Some(Dynamic::Switch(true)) => Some(DynamicOptions::default()),
            Some(Dynamic::Options(options)) => Some(options.clone()),
        };
        let (append, ours) =
            self.our_values(parts.tests.iter().map(|test| (test.ours.as_str(), &test.place)), input)?;
        let types = all(parts.tests.iter().zip(&ours).map(|(test, (_, ours))| {
            let theirs = &parts.cached.columns[test.column].field;
            let ours = &ours.field;
            // Text that is compared with a number or a date is read as one.
            let typed = [&theirs.data_type, &ours.data_type]
                .into_iter()
                .find(|own| !own.is_text())
                .filter(|_| theirs.data_type.is_text() || ours.data_type.is_text());
            let widest = |own: &DataType| match own {
                DataType::Integer { .. } if test.holds_if == [Ordering::Equal] => DataType::BIGINT,
                other => roomy(other),
            };
            match common_type(&theirs.data_type, &ours.data_type).or_else(|| typed.map(widest)) {
                Some(common) => Ok(common),
                None => mistake(
                    &test.place,
                    format_args!(
                        "{} is {} and {} is {}, so they can't be compared",
                        theirs.name, theirs.data_type, ours.name, ours.data_type
                    ),
                ),
            }
        }))?;
        let wanted: Vec<_> =
            ours.iter().zip(&types).map(|((at, column), data_type)| (*at, column, data_type.clone())).collect();
        let keys = OurValues { computed: append, convert: uncut(self.convert(&wanted, place)?) };
        let output = input.with([&input.columns[..], &parts.added.columns[..]].concat());
        let others: Vec<_> =
            parts.returned.iter().map(|&at| (at, parts.cached.columns[at].field.data_type.clone())).collect();
        if let Some(options) = options {
            return self.dynamic(&options, parts, (keys, types), others, (input, output), &place.at("dynamic"));
        }

        let defaults = all(spec.default.iter().map(|(name, text)| {
            let place = &place.at("default").at(name);
            let at = parts.added.find(name, place)?;
            self.expression(text, input, place)?;
            Ok((at, text.0.clone(), self.fitter(Column::new(name, others[at].1.clone()))))
        }))?;
        let step = LookupStep { lookup: self.table(parts, &types, &others, place)?, keys, defaults };
        Ok(Planned::step(OperatorPlan::Lookup(step), output))
    }

    fn dynamic(
        &mut self,
        options: &DynamicOptions,
        parts: Parts,
        (keys, types): (OurValues, Vec<DataType>),
        mut others: Vec<(usize, DataType)>,
        (input, output): (&Schema, Schema),
        place: &Place,
    ) -> Checked<Planned> {
        if parts.tests.iter().any(|test| test.holds_if != [Ordering::Equal]) {
            return mistake(place, "a dynamic lookup compares only for equality");
        }
        let find = |name: &String, key: &str| parts.cached.find(name, &place.at(key).at(name));
        let ignored = all(options.ignore_in_comparison.iter().map(|name| find(name, "ignore_in_comparison")))?;
        let sequence = options.sequence.as_ref().map(|name| find(name, "sequence")).transpose()?;
        let given = all(options.values.iter().map(|(name, text)| Ok((find(name, "values")?, text.0.clone()))))?;
        let returned = others.len();
        for at in given.iter().map(|(at, _)| *at).chain(sequence) {
            if !others.iter().any(|(own, _)| *own == at) {
                others.push((at, parts.cached.columns[at].field.data_type.clone()));
            }
        }
        if others.iter().any(|(at, data_type)| Some(*at) == sequence && !matches!(data_type, DataType::Integer { .. }))
        {
            return mistake(
                &place.at("sequence"),
                "the sequence's column must be a whole number; give its type under the source's `columns`",
            );
        }
        let ours = |at: usize| {
            let tested = parts.tests.iter().find(|test| test.column == at).map(|test| test.ours.clone());
            let namesake = names::position(&parts.cached.columns[at].field.name, input.names())
                .map(|at| input.columns[at].field.name.clone());
            given
                .iter()
                .find(|(own, _)| *own == at)
                .map(|(_, text)| text.clone())
                .or(tested)
                .or(namesake)
                .filter(|_| Some(at) != sequence)
        };
        let fed: Vec<(usize, String)> =
            others.iter().enumerate().filter_map(|(nth, (at, _))| Some((nth, ours(*at)?))).collect();
        let (append, columns) = self.our_values(fed.iter().map(|(_, text)| (text.as_str(), place)), input)?;
        let wanted: Vec<_> =
            fed.iter().zip(&columns).map(|((nth, _), (at, column))| (*at, column, others[*nth].1.clone())).collect();
        let values = OurValues { computed: append, convert: self.convert(&wanted, place)? };
        let rules = CacheRules {
            fed: fed.iter().map(|(nth, _)| (*nth, !ignored.contains(&others[*nth].0))).collect(),
            sequence: others.iter().position(|(at, _)| Some(*at) == sequence),
            returned,
            insert_else_update: options.insert_else_update,
            update_else_insert: options.update_else_insert,
            ignore_nulls: options.ignore_nulls,
            old_values: options.old_values,
        };
        options.when.as_ref().map(|text| self.condition(text, input, &place.at("when"))).transpose()?;
        let when = options.when.as_ref().map(|text| text.0.clone());
        let numbers_above = sequence.map(|at| KeyColumn {
            target: None,
            column: parts.cached.columns[at].field.name.clone(),
            output: rules.sequence.filter(|nth| *nth < returned).map(|nth| input.columns.len() + nth),
        });
        let step = DynamicLookupStep { lookup: self.table(parts, &types, &others, place)?, keys, values, when, rules };
        let output = output.and([Field::new("NewLookupRow", DataType::INTEGER)]);
        Ok(Planned::step(OperatorPlan::DynamicLookup(step), output).with(Step {
            relates_rows: true,
            numbers_above,
            ..Step::default()
        }))
    }
}

/// The type in which a column is compared with values of a type that isn't known, so that they needn't fit it.
fn roomy(own: &DataType) -> DataType {
    let other = match own {
        _ if own.is_number() => DataType::Numeric { limits: None },
        DataType::Text { .. } => return DataType::TEXT,
        _ if own.is_date() => DataType::TIMESTAMP,
        _ => own.clone(),
    };
    common_type(own, &other).unwrap_or(own.clone())
}

/// A key that is cut would match another's row.
fn uncut(mut convert: Convert) -> Convert {
    convert.0.iter_mut().filter_map(|(_, fitter)| fitter.as_mut()).for_each(|fitter| fitter.policy = Policy::Reject);
    convert
}

/// What every kind of lookup is made from.
struct Parts<'a> {
    name: &'a str,
    spec: &'a LookupSpec,
    /// How the source's text gets its own types.
    typing: Convert,
    cached: Schema,
    tests: Vec<Test>,
    returned: Vec<usize>,
    added: Schema,
    pick: Pick,
}

fn tests(spec: &LookupSpec, cached: &Schema, place: &Place) -> Checked<Vec<Test>> {
    let equalities = spec.on.iter().map(|(theirs, ours)| {
        let place = place.at("on").at(theirs);
        Ok(Test { column: cached.find(theirs, &place)?, holds_if: vec![Ordering::Equal], ours: ours.clone(), place })
    });
    let condition = spec.condition.as_ref();
    let place_of_condition = place.at("condition");
    let compared = condition.map_or(Ok(Vec::new()), |text| comparisons(&text.0)).or_else(|part| {
        mistake(
            &place_of_condition,
            format_args!("'{part}' is not a comparison such as `valid_from <= day`; only AND may join them"),
        )
    })?;
    let others = compared.into_iter().map(|comparison| {
        let is_theirs = |name: &str| names::position(name, cached.names()).is_some();
        let comparison =
            if !is_theirs(comparison.left) && is_theirs(comparison.right) { comparison.flipped() } else { comparison };
        let column = cached.find(comparison.left, &place_of_condition)?;
        Ok(Test {
            column,
            holds_if: comparison.holds_if,
            ours: comparison.right.into(),
            place: place_of_condition.clone(),
        })
    });
    let tests = all(equalities.chain(others))?;
    if tests.is_empty() { Err(place.key_problem("a lookup needs `on` or `condition`").into()) } else { Ok(tests) }
}
