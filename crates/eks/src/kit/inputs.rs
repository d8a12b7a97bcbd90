//! Reads a component's inputs, and refuses whatever is left unread.

use std::collections::BTreeSet;

use plumb_core::{Problem, PropertyPath, Segment, Value};

use super::{
    Halt, Props, Shape, Site, Val,
    shape::{Misfit, below},
    stock_hint,
};

/// The inputs of a component, or one object among them. Faults wait for [`Self::finish`].
pub(crate) struct Inputs<'a> {
    site: &'a Site<'a>,
    path: PropertyPath,
    all: Props,
    taken: BTreeSet<String>,
    faults: Vec<Problem>,
    veiled: bool,
}

impl<'a> Inputs<'a> {
    pub(crate) fn new(site: &'a Site<'a>, all: Props) -> Self {
        let (path, taken, faults) = (PropertyPath(Vec::new()), BTreeSet::new(), Vec::new());
        Self { site, path, all, taken, faults, veiled: false }
    }

    pub(crate) fn take(&mut self, key: &str, shape: Shape) -> Val {
        self.taken.insert(key.into());
        let val = self.all.get(key);
        if let Err(misfit) = shape.check(&val.value, &self.path_of(key)) {
            self.misfit(misfit);
        }
        val
    }

    /// Takes an input that must be there.
    pub(crate) fn need(&mut self, key: &str, shape: Shape) -> Val {
        let val = self.take(key, shape);
        if !val.is_set() {
            self.misfit(Misfit::Missing(self.path_of(key)));
        }
        val
    }

    /// Takes inputs that a child gets under the same names.
    pub(crate) fn pass(&mut self, fields: &[(&str, Shape)]) -> Props {
        fields.iter().map(|(key, shape)| ((*key).into(), self.take(key, *shape))).collect()
    }

    /// Takes an input that decides which children there are.
    pub(crate) fn decisive(&mut self, key: &str, shape: Shape) -> Val {
        let val = self.take(key, shape);
        self.veiled |= val.is_unknown();
        val
    }

    /// Makes every part of a value decisive.
    pub(crate) fn veil_for(&mut self, val: &Val) {
        self.veiled |= val.value.contains_unknown();
    }

    /// Takes a decisive flag.
    pub(crate) fn switch(&mut self, key: &str) -> Option<bool> {
        self.decisive(key, Shape::Flag).flag()
    }

    /// Takes decisive text.
    pub(crate) fn word(&mut self, key: &str, shape: Shape) -> Option<String> {
        self.decisive(key, shape).known()
    }

    /// Reads an object, which is empty if it is not there.
    pub(crate) fn nested<T>(&mut self, key: &str, read: impl FnOnce(&mut Self) -> T) -> T {
        let val = self.take(key, Shape::Any);
        self.within(self.path_of(key), &val, read)
    }

    /// Reads other inputs, for which some of these stand.
    pub(crate) fn instead<T>(&mut self, others: Props, read: impl FnOnce(&mut Self) -> T) -> T {
        let inner = Self { path: self.path.clone(), ..Self::new(self.site, others) };
        self.absorb(inner, read)
    }

    /// Reads a list of objects.
    pub(crate) fn listed<T>(&mut self, key: &str, read: impl Fn(&mut Self) -> T) -> Vec<T> {
        let (path, list) = (self.path_of(key), self.decisive(key, Shape::List(&Shape::Any)));
        let items = list.items().into_iter().enumerate();
        items.map(|(at, it)| self.within(below(&path, Segment::Index(at)), &it, &read)).collect()
    }

    /// Reads objects that have names.
    pub(crate) fn named<T>(
        &mut self,
        key: &str,
        read: impl Fn(&mut Self) -> T,
    ) -> Vec<(String, T)> {
        let (path, map) = (self.path_of(key), self.decisive(key, Shape::Map(&Shape::Any)));
        let read = |(name, val): (String, Val)| {
            (name.clone(), self.within(below(&path, Segment::Key(name)), &val, &read))
        };
        map.entries().0.into_iter().map(read).collect()
    }

    /// Looks at an input without taking it.
    pub(crate) fn peek(&self, key: &str) -> Val {
        self.all.get(key)
    }

    /// All the inputs, as they were given.
    pub(crate) fn whole(&self) -> Props {
        self.all.clone()
    }

    /// Whether an input asks for anything: false, zero and empty text don't.
    pub(crate) fn asks(&self, key: &str) -> bool {
        match self.peek(key).value.exposed() {
            Value::Null | Value::Bool(false) => false,
            Value::Number(number) => *number != 0.0,
            Value::String(text) => !text.is_empty(),
            _ => true,
        }
    }

    /// Refuses `key` together with any of `others`.
    pub(crate) fn exclusive(&mut self, key: &str, others: &[&str]) {
        if let Some(other) = others.iter().find(|other| self.asks(key) && self.asks(other)) {
            let message =
                format!("`{}` and `{}` can't both be set", self.path_of(key), self.path_of(other));
            self.faults.push(Problem::new(message).hint("remove one of them"));
        }
    }

    /// Refuses an input if `fault` holds, unless that may only be for what is not known.
    pub(crate) fn refuse_if(&mut self, fault: bool, key: &str, what: &str) {
        if fault && !self.veiled {
            self.faults.push(Problem::new(format!("`{}` {what}", self.path_of(key))));
        }
    }

    /// Keeps the fault in what was worked out from the inputs, on the same terms.
    pub(crate) fn accept<T: Default>(&mut self, result: Result<T, Problem>) -> T {
        result.unwrap_or_else(|problem| {
            self.faults.extend((!self.veiled).then_some(problem));
            T::default()
        })
    }

    /// Takes an input that Pulumi's plugin drops. To honour it would change a migrated stack.
    pub(crate) fn idle(&mut self, key: &str, advice: &str) {
        self.taken.insert(key.into());
        if self.peek(key).is_set() && !self.veiled {
            self.site.warn(format!("`{}` has no effect: {advice}", self.path_of(key)));
        }
    }

    /// Ends the reading. No child may be registered before.
    pub(crate) fn finish(mut self) -> Result<(), Halt> {
        self.refuse_rest();
        match self.faults.into_iter().next() {
            Some(fault) => Err(fault.into()),
            None if self.veiled => Err(Halt::Veiled),
            None => Ok(()),
        }
    }

    fn within<T>(&mut self, path: PropertyPath, val: &Val, read: impl FnOnce(&mut Self) -> T) -> T {
        if let Err(misfit) = Shape::Map(&Shape::Any).check(&val.value, &path) {
            self.misfit(misfit);
        }
        let (inner, known) =
            (Self { path, ..Self::new(self.site, val.entries()) }, self.faults.len());
        self.veiled |= val.is_unknown();
        let read = self.absorb(inner, read);
        if val.is_unknown() {
            self.faults.truncate(known);
        }
        read
    }

    fn absorb<T>(&mut self, mut inner: Self, read: impl FnOnce(&mut Self) -> T) -> T {
        inner.veiled = self.veiled;
        let read = read(&mut inner);
        inner.refuse_rest();
        self.veiled = inner.veiled;
        self.faults.append(&mut inner.faults);
        read
    }

    /// A key that is not understood comes first, since it may be why another is missing.
    fn refuse_rest(&mut self) {
        if let Some(key) = self.all.0.keys().find(|key| !self.taken.contains(*key)) {
            self.misfit(Misfit::Unsupported(self.path_of(key)));
            self.faults.rotate_right(1);
        }
    }

    fn path_of(&self, key: &str) -> PropertyPath {
        below(&self.path, Segment::Key(key.into()))
    }

    fn misfit(&mut self, misfit: Misfit) {
        let token = &self.site.goal.token;
        self.faults.push(match misfit {
            Misfit::Unsupported(path) => {
                Problem::new(format!("the input `{path}` of `{token}` is not supported"))
                    .hint("docs/eks.md lists what plumb's own components support")
                    .hint(stock_hint(token.package()))
            }
            Misfit::Missing(path) => Problem::new(format!("the input `{path}` is missing")),
            Misfit::Wrong(path, what) => Problem::new(format!("the input `{path}` must be {what}")),
        });
    }
}
