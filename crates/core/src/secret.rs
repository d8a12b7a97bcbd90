use std::fmt;

/// Something that must not be shown. It has no `Display`, and its `Debug` prints a mask.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret<T>(Box<T>);

impl Secret<()> {
    /// What stands for a secret wherever one would be printed.
    pub const MASK: &'static str = "[secret]";
}

impl<T> Secret<T> {
    /// Hides `value`.
    pub fn new(value: T) -> Self {
        Self(Box::new(value))
    }

    /// The hidden value. The caller must keep it away from output.
    pub fn expose(&self) -> &T {
        &self.0
    }

    /// As [`Self::expose`], for editing in place.
    pub fn expose_mut(&mut self) -> &mut T {
        &mut self.0
    }

    /// As [`Self::expose`], by value.
    pub fn into_exposed(self) -> T {
        *self.0
    }
}

impl<T> fmt::Debug for Secret<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Secret::MASK)
    }
}
