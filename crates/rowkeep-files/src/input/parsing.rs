//! Parses blocks of whole records on the pool, for the formats whose records can be found without parsing them.

use std::sync::Arc;

use rowkeep_core::threads::{Ordered, Replicas, Threads};
use rowkeep_core::{Chunk, Result};

use super::Block;

pub trait BlockParser: Clone + Send + Sync + 'static {
    /// `None` if the block has no record.
    fn parse(&mut self, block: Block) -> Option<Chunk>;
}

pub struct Parsing<P> {
    parsers: Arc<Replicas<P>>,
    chunks: Ordered<Option<Chunk>>,
    has_ended: bool,
}

impl<P: BlockParser> Parsing<P> {
    pub fn new(parser: P) -> Parsing<P> {
        let parsers = Replicas::new(move || Ok(parser.clone()));
        Parsing { parsers, chunks: Ordered::new(&Threads::ONE), has_ended: false }
    }

    pub fn set_threads(&mut self, threads: &Threads) {
        self.chunks = Ordered::new(threads);
    }

    /// The next chunk. An error from `next_block` takes its turn after the chunks before it.
    pub fn next(&mut self, mut next_block: impl FnMut() -> Result<Option<Block>>) -> Result<Option<Chunk>> {
        loop {
            while !self.has_ended && !self.chunks.is_full() {
                let block = next_block();
                self.has_ended = !matches!(block, Ok(Some(_)));
                if let Some(block) = block.transpose() {
                    let parsers = self.parsers.clone();
                    self.chunks.push(move || parsers.with(|parser| Ok(parser.parse(block?))));
                }
            }
            match self.chunks.pop()? {
                Some(None) => {}
                chunk => return Ok(chunk.flatten()),
            }
        }
    }
}
