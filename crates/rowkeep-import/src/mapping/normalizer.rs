//! Normalizers, in a pipeline or on a COBOL source.

use rowkeep_core::{Result, bail};

use super::Converter;
use super::stream::Stream;
use crate::yaml::{Map, Yaml};

impl Converter<'_, '_> {
    pub fn normalizer(&mut self, instance: usize) -> Result<Stream> {
        let own = &self.graph.instances[instance];
        let field = |at: usize| own.ports[at].element.get("REF_SOURCE_FIELD");
        let inputs_of = |output: usize| {
            own.ports_where(|at, port| {
                port.is_input() && (at == output || !field(at).is_empty() && field(at) == field(output))
            })
        };
        let outputs = own.ports_where(|at, port| self.is_used((instance, at)) && !is_generated(port));
        // Rows repeat as often as the longest field, whether that is used or not.
        let longest = (0..own.ports.len()).map(inputs_of).max_by_key(Vec::len).unwrap_or_default();
        let mut ports: Vec<usize> =
            outputs.iter().flat_map(|at| inputs_of(*at)).chain(longest.iter().copied()).collect();
        ports.sort_unstable();
        ports.dedup();
        let mut stream = self.receive_exactly(instance, 0, &ports)?;
        let names = |ports: Vec<usize>| ports.into_iter().map(|at| own.ports[at].name.to_string()).collect::<Vec<_>>();
        let mut repeated = Vec::new();
        for output in outputs {
            match inputs_of(output)[..] {
                [] => bail!("its port {} has no input", own.ports[output].name),
                [input] => _ = stream.values.insert((instance, output), stream.values[&(instance, input)].clone()),
                _ => repeated.push((Some(output), names(inputs_of(output)))),
            }
        }
        if longest.len() > 1 && repeated.iter().all(|(_, taken)| taken.len() < longest.len()) {
            repeated.push((None, names(longest)));
        }
        self.normalize(stream, instance, repeated)
    }

    /// Makes rows of the `repeated` columns, each list for a port, and fills the generated ports.
    pub fn normalize(
        &mut self,
        mut stream: Stream,
        instance: usize,
        mut repeated: Vec<(Option<usize>, Vec<String>)>,
    ) -> Result<Stream> {
        let own = &self.graph.instances[instance];
        let generated = |role| own.ports_where(|at, port| port.has_role(role) && self.is_used((instance, at)));
        let keys = generated("GENERATED KEY");
        let indexes = generated("GENERATED COLUMN ID");
        for at in keys {
            let port = own.ports[at];
            let column = stream.unused(own.ports[at].name, own);
            let mut spec = Map::of("column", &column);
            let start = port.element.get("SEQUENCE_GENERATOR_VALUE");
            spec.put_if(!["", "1"].contains(&start) && !own.settings.is_on("Restart"), "start", start);
            spec.put_if(own.settings.is_on("Reset") || own.settings.is_on("Restart"), "reset", true);
            self.helper_step(&mut stream, instance, "key", Map::of("sequence", Yaml::Row(spec)));
            stream.set((instance, at), &column, port.of);
        }
        let occurrences = repeated.iter().map(|(_, taken)| taken.len()).max().unwrap_or(0);
        let mut nulls = Map::default();
        let mut columns = Map::default();
        for (port, taken) in &mut repeated {
            let name = stream.unused(port.map_or("occurrence", |at| own.ports[at].name), own);
            while taken.len() < occurrences {
                taken.push(stream.unused(&format!("{name}_missing"), own));
                stream.add(&taken[taken.len() - 1]);
                nulls.put(&taken[taken.len() - 1], self.computed("NULL", port.map(|at| own.ports[at].of), ""));
            }
            columns.put(&name, taken.clone());
            stream.add(&name);
            port.iter().for_each(|at| stream.set((instance, *at), &name, own.ports[*at].of));
        }
        let index = indexes.first().map(|at| stream.unused(own.ports[*at].name, own)).unwrap_or_default();
        nulls.put_if(occurrences == 0 && !index.is_empty(), &index, "1");
        self.prepare(&mut stream, instance, nulls);
        indexes.into_iter().for_each(|at| stream.set((instance, at), &index, own.ports[at].of));
        if occurrences > 0 {
            let mut spec = Map::of("columns", columns);
            spec.offer("index", index);
            self.step(&mut stream, instance, Map::of("normalize", spec));
        }
        Ok(stream)
    }
}

pub fn is_generated(port: &super::graph::Port) -> bool {
    port.has_role("GENERATED KEY") || port.has_role("GENERATED COLUMN ID")
}
