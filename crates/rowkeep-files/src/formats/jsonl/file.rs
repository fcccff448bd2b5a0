//! Turns the objects of one open file into chunks.

use std::sync::Arc;

use rowkeep_core::parts::SeekPoint;
use rowkeep_core::{Chunk, Fault, ReadOptions, Result, bail};

use super::record::{Sorter, is_unfinished};
use crate::charset::Charset;
use crate::formats::document::Records;
use crate::formats::json::JsonWalker;
use crate::in_turn::FileReader;
use crate::input::{Block, BlockParser, Blocks, Ending, Line, Parsing, Window, text_fault};
use crate::lines;
use crate::rows::{Rows, most_records};

pub struct JsonlFile {
    lines: Lines,
    parsing: Parsing<Parser>,
}

/// The text of a file's objects.
pub enum Objects {
    OnLines(Box<Blocks>),
    InDocument(Box<Records<JsonWalker>>),
}

impl Objects {
    pub fn next(&mut self, most: usize) -> Result<Option<Block>> {
        match self {
            Objects::OnLines(blocks) => blocks.next(most),
            Objects::InDocument(records) => records.next(most),
        }
    }

    fn window(&self) -> &Window {
        match self {
            Objects::OnLines(blocks) => &blocks.window,
            Objects::InDocument(records) => &records.window,
        }
    }
}

struct Lines {
    blocks: Objects,
    /// The start of a pipe.
    ahead: Option<Block>,
    most_in_a_block: usize,
}

#[derive(Clone)]
struct Parser {
    name: Arc<str>,
    sorter: Sorter,
    encoding: Charset,
    overlong: Fault,
}

impl JsonlFile {
    pub fn new(name: &str, blocks: Objects, ahead: Option<Block>, sorter: Sorter) -> JsonlFile {
        let most_in_a_block = most_records(sorter.width());
        let overlong = blocks.window().overlong();
        let parser = Parser { name: name.into(), sorter, encoding: blocks.window().encoding(), overlong };
        JsonlFile { lines: Lines { blocks, ahead, most_in_a_block }, parsing: Parsing::new(parser) }
    }
}

impl Lines {
    /// The next lines that aren't blank.
    fn block(&mut self) -> Result<Option<Block>> {
        let block = match self.ahead.take() {
            None => self.blocks.next(self.most_in_a_block)?,
            ahead => ahead,
        };
        let Some(Block { text, mut lines }) = block else { return Ok(None) };
        let bytes = |line: &Line| &text[line.span.clone()];
        lines.retain(|line| line.ending == Ending::Overlong || !lines::is_blank(bytes(line)));
        if let Some(last) = lines.last().filter(|last| last.ending == Ending::Open && is_unfinished(bytes(last))) {
            bail!("it ends inside the object on line {}, so it is cut off", last.number);
        }
        Ok(Some(Block { text, lines }))
    }
}

impl BlockParser for Parser {
    fn parse(&mut self, Block { text, lines }: Block) -> Option<Chunk> {
        let mut rows = Rows::new(text.clone(), self.sorter.width(), lines.len());
        let valid = simdutf8::basic::from_utf8(&text).ok();
        for Line { number, span, ending } in lines {
            let bytes = &text[span.clone()];
            let line = valid.and_then(|valid| valid.get(span.clone())).or_else(|| str::from_utf8(bytes).ok());
            let outcome = match line {
                _ if ending == Ending::Overlong => Err(self.overlong.clone()),
                Some(line) => self.sorter.sort(line, |field, value| rows.set(field, value)),
                None => text_fault(bytes, self.encoding).map_or(Ok(()), Err),
            };
            rows.end(number, span, outcome);
        }
        rows.finish(&self.name, text)
    }
}

impl FileReader for JsonlFile {
    fn read(&mut self) -> Result<Option<Chunk>> {
        self.parsing.next(|| self.lines.block())
    }

    fn share_read(&self, size: u64) -> Option<f64> {
        self.lines.blocks.window().share_read(size)
    }

    fn set_options(&mut self, options: &ReadOptions) {
        self.parsing.set_threads(&options.threads);
    }

    fn skim(&mut self) -> Result<Option<u64>> {
        Ok(self.lines.block()?.map(|block| block.lines.len() as u64))
    }

    fn seek_point(&self) -> Option<SeekPoint> {
        if let Objects::OnLines(blocks) = &self.lines.blocks { blocks.seek_point() } else { None }
    }

    fn jump(&mut self, seek_point: SeekPoint) -> Result<()> {
        let Objects::OnLines(blocks) = &mut self.lines.blocks else { bail!("it is no longer the file that was split") };
        blocks.window.jump(seek_point)
    }
}
