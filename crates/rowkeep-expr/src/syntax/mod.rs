//! From text to a tree.

mod lexer;
mod parser;

pub use lexer::names_in;

use std::ops::Range;

pub use parser::parse;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    Concatenate,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
    And,
    Or,
}

impl Operator {
    /// Higher binds tighter.
    fn level(self) -> u8 {
        use Operator::*;
        match self {
            Multiply | Divide | Remainder => 7,
            Add | Subtract => 6,
            Concatenate => 5,
            Less | AtMost | Greater | AtLeast => 4,
            Equal | Unequal => 3,
            And => 2,
            Or => 1,
        }
    }
}

pub struct Tree<'a> {
    pub span: Range<usize>,
    pub form: Form<'a>,
}

pub enum Form<'a> {
    Number(&'a str),
    Text(&'a str),
    Name(&'a str),
    /// The argument of `COUNT(*)`.
    Star,
    /// With `Add` or `Subtract`.
    Signed(Operator, Box<Tree<'a>>),
    Not(Box<Tree<'a>>),
    /// Applied from left to right. It is flat so that a long one needs no deep recursion.
    Chain(Box<Tree<'a>>, Vec<(Operator, Tree<'a>)>),
    Call(&'a str, Vec<Tree<'a>>),
}
