//! Where two values differ.

use std::cmp::Ordering;

use crate::{Kind, Value, equal::same_scalar, parse::UNORDERED, push_token};

impl Value<'_> {
    /// Pointers to the places where `other` differs, in key order; empty exactly when the two are
    /// equal. An array that is unordered, or whose length changed, is named as a whole. The list
    /// stops once its pointers take up `budget` bytes.
    pub fn differences(self, other: Self, budget: usize) -> Vec<String> {
        let mut diff = Diff { found: Vec::new(), budget: budget.max(1) };
        diff.values(self, other, &Path::Root);
        diff.found
    }
}

/// The way to a value. It is written out only if that value differs.
enum Path<'p> {
    Root,
    Member(&'p Self, Value<'p>),
    Element(&'p Self, usize),
}

impl Path<'_> {
    fn write(&self) -> String {
        let (mut pointer, token) = match self {
            Self::Root => return String::with_capacity(32),
            Self::Member(parent, value) => (parent.write(), value.name()),
            Self::Element(parent, index) => (parent.write(), index.to_string().into()),
        };
        push_token(&mut pointer, &token);
        pointer
    }
}

struct Diff {
    found: Vec<String>,
    budget: usize,
}

impl Diff {
    #[inline(always)]
    fn values<'a>(&mut self, a: Value<'a>, b: Value<'a>, path: &Path<'_>) {
        match (a.kind(), b.kind()) {
            (Kind::Object, Kind::Object) => self.members(a, b, path),
            (Kind::Array, Kind::Array) if !a.node.has(UNORDERED) => self.elements(a, b, path),
            _ if a == b => {}
            _ => self.report(path),
        }
    }

    fn elements<'a>(&mut self, a: Value<'a>, b: Value<'a>, path: &Path<'_>) {
        if a.elements().count() != b.elements().count() {
            return self.report(path);
        }
        for (index, (x, y)) in a.elements().zip(b.elements()).enumerate() {
            self.values(x, y, &Path::Element(path, index));
        }
    }

    fn members<'a>(&mut self, a: Value<'a>, b: Value<'a>, path: &Path<'_>) {
        let (mut left, mut right) = (a.sorted(), b.sorted());
        let (mut x, mut y) = (left.next(), right.next());
        while let (Some(a), Some(b)) = (x, y) {
            let order = if same_scalar(a.key(), b.key()) { Ordering::Equal } else { a.name().cmp(&b.name()) };
            match order {
                Ordering::Equal => self.values(a, b, &Path::Member(path, a)),
                Ordering::Less => self.report(&Path::Member(path, a)),
                Ordering::Greater => self.report(&Path::Member(path, b)),
            }
            if order.is_le() {
                x = left.next();
            }
            if order.is_ge() {
                y = right.next();
            }
        }
        if let Some(first) = x.or(y) {
            [first]
                .into_iter()
                .chain(left)
                .chain(right)
                .for_each(|only| self.report(&Path::Member(path, only)));
        }
    }

    #[cold]
    fn report(&mut self, path: &Path<'_>) {
        if self.budget > 0 {
            let pointer = path.write();
            self.budget = self.budget.saturating_sub(pointer.len());
            self.found.push(pointer);
        }
    }
}
