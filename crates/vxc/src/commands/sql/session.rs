//! Runs a statement in DataFusion, with the files that it names as tables.

use std::iter;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use arrow_array::{ArrayRef, RecordBatch, UInt64Array};
use futures::StreamExt;
use tokio::runtime::{self, Runtime};
use vortex_array_core::{Edition, Error};
use vortex_convert::{Converter, OutputOptions, Source};
use vortex_datafusion::datafusion::error::DataFusionError;
use vortex_datafusion::datafusion::prelude::{SessionConfig, SessionContext};
use vortex_datafusion::datafusion::sql::parser::{CopyToSource, CopyToStatement, Statement};
use vortex_datafusion::datafusion::sql::sqlparser::ast::{self, VisitMut};
use vortex_datafusion::datafusion::sql::sqlparser::dialect::GenericDialect;
use vortex_datafusion::datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer};
use vortex_datafusion::{keep_constants, prepare};
use vortex_dataset::{AsOf, Location};

use super::tables::Tables;

pub(super) struct Session {
    context: SessionContext,
    runtime: Runtime,
    converter: Converter,
    tables: Tables,
}

impl Session {
    /// Zero threads are one for each core.
    pub(super) fn new(converter: Converter, threads: usize, as_of: Option<AsOf>) -> Result<Self> {
        let mut config = SessionConfig::new();
        if threads > 0 {
            config = config.with_target_partitions(threads);
        }
        let runtime = runtime::Builder::new_multi_thread()
            .worker_threads(config.target_partitions())
            .enable_all()
            .build()?;
        let context = SessionContext::new_with_config(config);
        prepare(&context)?;
        Ok(Self { context, runtime, tables: Tables::new(converter.clone(), as_of), converter })
    }

    /// The result of a statement, unless it has gone to standard output already.
    pub(super) fn run(self, sql: &str) -> Result<Option<Source>> {
        let outcome = self.parse(sql).and_then(|statement| match statement {
            Statement::CopyTo(copy) => self.copy(copy),
            other => self.query(other).map(|(rows, _)| Some(rows)),
        });
        outcome.map_err(|error| without_secrets(error, sql))
    }

    fn parse(&self, sql: &str) -> Result<Statement> {
        let state = self.context.state();
        Ok(state
            .sql_to_statement(sql, &state.config_options().sql_parser.dialect)
            .map_err(plain)?)
    }

    /// The rows of a statement, and where its tables are.
    fn query(mut self, mut statement: Statement) -> Result<(Source, Vec<Location>)> {
        self.rewrite(&mut statement)?;
        let (mut stream, sources) = self.runtime.block_on(async {
            let state = self.context.state();
            for reference in state.resolve_table_references(&statement).map_err(plain)? {
                let name = reference.table();
                if reference.schema().is_none() && !state.table_functions().contains_key(name) {
                    let table = self.tables.open(name).await;
                    self.context
                        .register_table(reference, table.context("cannot open a table")?)?;
                }
            }
            let sources = self.tables.finish()?;
            let plan = state.statement_to_plan(statement).await.map_err(plain)?;
            let frame = self.context.execute_logical_plan(plan).await.map_err(plain)?;
            anyhow::Ok((frame.execute_stream().await.map_err(plain)?, sources))
        })?;
        let (schema, runtime) = (stream.schema(), self.runtime);
        let mut batches =
            iter::from_fn(move || Some(runtime.block_on(stream.next())?.map_err(plain)));
        // A query that fails before its first row prints no header.
        let first = batches.next().transpose()?;
        Ok((Source::new(schema, None, first.map(Ok).into_iter().chain(batches)), sources))
    }

    fn rewrite(&mut self, statement: &mut Statement) -> Result<()> {
        match statement {
            Statement::Statement(statement) => {
                keep_constants(statement);
                statement.visit(&mut self.tables).break_value().map_or(Ok(()), Err)
            }
            Statement::Explain(explain) => self.rewrite(&mut explain.statement),
            _ => bail!(
                "expected a query, INSERT, DELETE, COPY, or EXPLAIN of one of the first three"
            ),
        }
    }

    /// `COPY … TO`, by the writers of `vxc decompress`.
    fn copy(self, copy: CopyToStatement) -> Result<Option<Source>> {
        ensure!(
            copy.partitioned_by.is_empty(),
            "COPY writes one file; `vxc compress --partition-by` makes partitions of it"
        );
        let mut options = OutputOptions::default();
        options.vortex.is_subset = true;
        options.format = copy.stored_as.map(|name| name.to_lowercase().parse()).transpose()?;
        for (key, value) in copy.options {
            let value = value.clone().into_string().unwrap_or_else(|| value.to_string());
            match &*key.to_lowercase() {
                "edition" => options.vortex.edition = Some(Edition::named(&value)?),
                "compact" => options.vortex.compact = value.parse().context("compact")?,
                "raw" => options.csv.raw = value.parse().context("raw")?,
                _ => bail!("COPY has the options edition, compact and raw, but not {key}"),
            }
        }
        let query = match copy.source {
            CopyToSource::Query(query) => Statement::Statement(ast::Statement::Query(query).into()),
            CopyToSource::Relation(name) => self.parse(&format!("select * from {name}"))?,
        };
        let (target, converter) = (Location::parse(&copy.target)?, self.converter.clone());
        let (rows, sources) = self.query(query)?;
        let rows = converter.write(rows, &target, &OutputOptions { sources, ..options })?;
        let count: ArrayRef = Arc::new(UInt64Array::from(vec![rows]));
        let count = RecordBatch::try_from_iter([("count", count)])?;
        Ok((copy.target != "-").then(|| Source::new(count.schema(), None, iter::once(Ok(count)))))
    }
}

/// An error on one line, without the names of DataFusion's stages around it.
pub(super) fn plain(error: DataFusionError) -> Error {
    match error.find_root() {
        DataFusionError::External(cause) => {
            cause.downcast_ref().cloned().unwrap_or_else(|| Error::invalid(cause))
        }
        DataFusionError::Execution(message) => Error::invalid(message),
        root => Error::invalid(root.strip_backtrace().replace('\n', " ")),
    }
}

/// An error of parsing or planning can quote any part of the statement.
fn without_secrets(error: anyhow::Error, sql: &str) -> anyhow::Error {
    let tokens = Tokenizer::new(&GenericDialect, sql).tokenize().unwrap_or_default();
    let texts = tokens.into_iter().filter_map(|token| match token {
        Token::SingleQuotedString(text) => Some(text),
        Token::Word(word) => Some(word.value),
        _ => None,
    });
    let message = format!("{error:#}");
    let redacted = texts.fold(message.clone(), |message, text| {
        message.replace(&text, &vortex_store::redact(&text))
    });
    if redacted == message { error } else { anyhow::Error::msg(redacted) }
}
