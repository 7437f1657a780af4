//! Writes one flat Parquet file, a row at a time.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, Int64Type};
use parquet::errors::Result;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;
use tempfile::NamedTempFile;

use crate::system::draft;

/// Of the tables' columns. Later releases may add columns.
const VERSION: &str = "1";
const ROWS_IN_A_GROUP: usize = 1 << 16;

/// Any cell may be null. Spark has no unsigned integers, so numbers have a sign.
pub(super) enum Cell<'a> {
    Number(Option<u64>),
    Text(Option<&'a str>),
}

#[derive(Default)]
struct Column {
    /// 1 for each row that has a value, and 0 for a null.
    present: Vec<i16>,
    numbers: Vec<i64>,
    texts: Vec<ByteArray>,
}

pub(super) struct File {
    path: PathBuf,
    writer: SerializedFileWriter<NamedTempFile>,
    /// Each with whether it holds text.
    columns: Vec<(bool, Column)>,
}

impl File {
    /// `example` is any row.
    pub fn create(path: PathBuf, example: &[(&str, Cell<'_>)]) -> io::Result<Self> {
        let (mut fields, mut columns) = (Vec::new(), Vec::new());
        for (name, cell) in example {
            let is_text = matches!(cell, Cell::Text(_));
            let (physical, logical) = if is_text {
                (Physical::BYTE_ARRAY, Some(LogicalType::String))
            } else {
                (Physical::INT64, None)
            };
            let field = Type::primitive_type_builder(name, physical).with_logical_type(logical);
            fields.push(Arc::new(field.with_repetition(Repetition::OPTIONAL).build()?));
            columns.push((is_text, Column::default()));
        }
        let schema = Type::group_type_builder("zetrace").with_fields(fields).build()?;
        let version = KeyValue::new("zetrace.format".into(), VERSION.to_owned());
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_key_value_metadata(Some(vec![version]));
        let draft = draft::create_in(path.parent().unwrap_or(Path::new(".")))?;
        Ok(Self {
            path,
            writer: SerializedFileWriter::new(draft, schema.into(), properties.build().into())?,
            columns,
        })
    }

    pub fn add(&mut self, row: &[(&str, Cell<'_>)]) -> io::Result<()> {
        for ((_, column), (_, cell)) in self.columns.iter_mut().zip(row) {
            match *cell {
                Cell::Number(Some(number)) => column.numbers.push(number.cast_signed()),
                // A repeated text shares its bytes.
                Cell::Text(Some(text)) => {
                    let repeated = column.texts.last().filter(|last| last.data() == text.as_bytes()).cloned();
                    column.texts.push(repeated.unwrap_or_else(|| text.into()));
                }
                _ => {}
            }
            column.present.push(matches!(cell, Cell::Number(Some(_)) | Cell::Text(Some(_))).into());
        }
        if self.columns[0].1.present.len() == ROWS_IN_A_GROUP {
            self.write_group()?;
        }
        Ok(())
    }

    fn write_group(&mut self) -> Result<()> {
        let mut group = self.writer.next_row_group()?;
        for (is_text, column) in &mut self.columns {
            let (Column { present, numbers, texts }, Some(mut writer)) =
                (std::mem::take(column), group.next_column()?)
            else {
                break;
            };
            if *is_text {
                writer.typed::<ByteArrayType>().write_batch(&texts, Some(&present), None)?;
            } else {
                writer.typed::<Int64Type>().write_batch(&numbers, Some(&present), None)?;
            }
            writer.close()?;
        }
        group.close().map(drop)
    }

    pub fn finish(mut self) -> io::Result<()> {
        if !self.columns[0].1.present.is_empty() {
            self.write_group()?;
        }
        self.writer.into_inner()?.persist(&self.path)?;
        Ok(())
    }
}
