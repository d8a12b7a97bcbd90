//! The order in which stacks are taken down.

use std::collections::{BTreeMap, BTreeSet};

/// All that read `root`, also by way of others, each before what it reads. `root` is left out.
///
/// A circle is broken where it is entered, so that what is nearest to `root` goes last.
pub(super) fn readers_first<'a, T: Ord>(
    root: &'a T,
    readers: &'a BTreeMap<T, Vec<T>>,
) -> Vec<&'a T> {
    let of = |stack: &'a T| (stack, readers.get(stack).into_iter().flatten());
    let (mut seen, mut path, mut order) = (BTreeSet::from([root]), vec![of(root)], Vec::new());
    while let Some((stack, readers)) = path.last_mut() {
        if let Some(reader) = readers.find(|it| seen.insert(*it)) {
            path.push(of(reader));
        } else {
            order.push(*stack);
            path.pop();
        }
    }
    order.pop();
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_goes_before_what_it_reads_and_only_once() {
        // `ab` says that `a` is read by `b`.
        for (edges, expected) in [
            ("", ""),
            ("ab bc", "cb"),
            ("ab ac cb", "bc"),
            ("ab ac bc", "cb"),
            ("ab ac bd cd", "dbc"),
            ("aa ab ba", "b"),
            ("ab bc cb", "cb"),
            ("ab za", "b"),
        ] {
            let mut readers = BTreeMap::<_, Vec<_>>::new();
            for edge in edges.split_whitespace() {
                readers.entry(&edge[..1]).or_default().push(&edge[1..]);
            }
            let order: String = readers_first(&"a", &readers).into_iter().copied().collect();
            assert_eq!(order, expected, "{edges}");
        }
    }
}
