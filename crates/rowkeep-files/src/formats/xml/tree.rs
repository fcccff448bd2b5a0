//! The names inside a record, as a tree. The record's own element is its root.

pub const ROOT: usize = 0;

#[derive(Clone)]
pub struct Tree<T>(pub Vec<Node<T>>);

#[derive(Clone, Default)]
pub struct Node<T> {
    /// With its prefix.
    pub name: String,
    pub is_attribute: bool,
    pub children: Vec<usize>,
    pub facts: T,
}

impl<T: Default> Tree<T> {
    pub fn new() -> Tree<T> {
        Tree(vec![Node::default()])
    }

    /// Children mostly come in the same order, so the search begins at `next`, which it moves on.
    #[inline(always)]
    pub fn find(&self, parent: usize, name: &str, is_attribute: bool, next: &mut usize) -> Option<usize> {
        let children = &self.0[parent].children;
        let is_it = |at: &usize| {
            let node = &self.0[children[*at]];
            node.is_attribute == is_attribute && node.name == name
        };
        let at = (*next..children.len()).find(is_it).or_else(|| (0..*next).rfind(is_it))?;
        *next = at + 1;
        Some(children[at])
    }

    pub fn add(&mut self, parent: usize, name: &str, is_attribute: bool) -> usize {
        let node = self.0.len();
        self.0.push(Node { name: name.into(), is_attribute, ..Node::default() });
        self.0[parent].children.push(node);
        node
    }
}
