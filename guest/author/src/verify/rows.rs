//! A manifest's rows by id. There can be millions, so each is packed into one text.

use alloc::collections::BTreeMap;
use alloc::rc::Rc;
use core::fmt::Write;
use hashbrown::HashTable;
use lastpage_formats::prelude::*;
use lastpage_formats::suggest::excerpt;
use lastpage_judge::{Key, Space};

/// JSON holds neither of these unescaped. An id may, and so it comes last.
const AFTER_PART: char = '\u{1}';
const BEFORE_ID: char = '\0';

pub struct Row {
    pub line: usize,
    /// Each cell's column number and JSON text, and then the id.
    packed: Box<str>,
}

impl Row {
    /// The parts of a composite id are joined by tabs.
    pub fn id(&self) -> &str {
        self.packed.split_once(BEFORE_ID).unwrap_or_default().1
    }

    /// Each column's number, and its value as JSON text.
    pub fn cells(&self) -> impl Iterator<Item = (usize, &str)> {
        let mut parts = self.packed.split_once(BEFORE_ID).unwrap_or_default().0.split(AFTER_PART);
        core::iter::from_fn(move || Some((parts.next()?.parse().ok()?, parts.next()?)))
    }
}

#[derive(Default)]
pub struct Manifest {
    /// The name of each column that some row has, by its number.
    pub columns: Vec<Rc<str>>,
    numbers: BTreeMap<Rc<str>, usize>,
    pub rows: HashTable<Row>,
    /// The cells of the row that `end_row` will add.
    cells: String,
}

fn hash(id: &str) -> u64 {
    Key::new(Space::TextId, id.as_bytes()).hash()
}

impl Manifest {
    pub fn add_cell(&mut self, column: &str, json: &str) {
        let number = self.numbers.get(column).copied().unwrap_or(self.columns.len());
        if number == self.columns.len() {
            self.columns.push(column.into());
            self.numbers.insert(self.columns[number].clone(), number);
        }
        write!(self.cells, "{number}{AFTER_PART}{json}{AFTER_PART}").unwrap_or_default();
    }

    pub fn end_row(&mut self, id: &str, line: usize) -> Result<(), String> {
        self.cells.push(BEFORE_ID);
        self.cells.push_str(id);
        let row = Row { line, packed: self.cells.as_str().into() };
        self.cells.clear();
        if let Some(earlier) = self.remove(id).filter(|earlier| earlier.packed != row.packed) {
            let (earlier, id) = (earlier.line, excerpt(id, 60));
            return Err(format!("lines {earlier} and {line} have the same id, `{id}`, and different values"));
        }
        self.rows.insert_unique(hash(id), row, |row| hash(row.id()));
        Ok(())
    }

    pub fn has(&self, id: &str) -> bool {
        self.rows.find(hash(id), |row| row.id() == id).is_some()
    }

    pub fn remove(&mut self, id: &str) -> Option<Row> {
        Some(self.rows.find_entry(hash(id), |row| row.id() == id).ok()?.remove().0)
    }
}
