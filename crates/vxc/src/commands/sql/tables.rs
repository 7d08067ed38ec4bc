//! The files that a statement names, as tables.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use vortex_convert::{Converter, Format};
use vortex_datafusion::VortexTable;
use vortex_datafusion::datafusion::catalog::TableProvider;
use vortex_datafusion::datafusion::sql::sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, Ident, ObjectName, ObjectNamePart, Statement, TableFactor,
    TableObject, VisitorMut,
};
use vortex_dataset::{AsOf, Location, Table};

use super::foreign;
use super::session::plain;

const FLAGS: &str = "flags follow their table in quotes, as in 'a.csv'('--date-order dmy')";

/// What stands in quotes after `FROM`, and the flags in brackets after it.
#[derive(Clone, PartialEq)]
struct Reference {
    location: String,
    flags: Vec<String>,
}

/// Gives each reference a name without the secrets of its URL, so that no header, plan or error of
/// DataFusion's can show them.
pub(super) struct Tables {
    converter: Converter,
    as_of: Option<AsOf>,
    by_name: HashMap<String, Reference>,
    /// Those with a log, by their place and flags. However a statement spells one, it has one version.
    logged: Vec<(Location, Vec<String>, Arc<dyn TableProvider>)>,
    locations: Vec<Location>,
}

impl Tables {
    pub(super) fn new(converter: Converter, as_of: Option<AsOf>) -> Self {
        Self {
            converter,
            as_of,
            by_name: HashMap::new(),
            logged: Vec::new(),
            locations: Vec::new(),
        }
    }

    pub(super) async fn open(&mut self, name: &str) -> Result<Arc<dyn TableProvider>> {
        let unquoted = Reference { location: name.to_owned(), flags: Vec::new() };
        let Reference { location, flags } = self.by_name.get(name).cloned().unwrap_or(unquoted);
        let location = Location::parse(location)?;
        self.locations.push(location.clone());
        // Whatever hides a log also fails the reading, which tells the cause.
        if Format::of(&location).is_ok() && !location.ends_with_slash()
            || !Table::exists(&location).unwrap_or(false)
        {
            return self.read(location, &flags, None).await;
        }
        let place = location.canonical()?;
        if let Some((.., table)) = self.logged.iter().find(|it| it.0 == place && it.1 == flags) {
            return Ok(table.clone());
        }
        let table = self.read(location, &flags, self.as_of).await?;
        self.logged.push((place, flags, table.clone()));
        Ok(table)
    }

    /// Where the tables that were opened are. Fails if `--as-of` applied to none.
    pub(super) fn finish(self) -> Result<Vec<Location>> {
        ensure!(
            self.as_of.is_none() || !self.logged.is_empty(),
            "--as-of needs a table, which `vxc append` makes, and the statement names none"
        );
        Ok(self.locations)
    }

    async fn read(
        &self,
        location: Location,
        flags: &[String],
        as_of: Option<AsOf>,
    ) -> Result<Arc<dyn TableProvider>> {
        if flags.is_empty() && self.converter.is_vortex(&location)? {
            let table = match as_of {
                Some(as_of) => VortexTable::open_as_of(location, as_of).await,
                None => VortexTable::open(location).await,
            };
            return Ok(Arc::new(table.map_err(plain)?));
        }
        let options = crate::input_options(flags.to_vec()).map_err(|usage| {
            let usage = usage.to_string();
            anyhow!("{}", usage.lines().next().unwrap_or_default().trim_start_matches("error: "))
        })?;
        let is_text = Format::of(&location).is_ok_and(Format::is_text);
        match foreign::open(self.converter.clone().with_as_of(as_of), location, options) {
            Err(error) if is_text && flags.is_empty() => bail!("{error} (in SQL, {FLAGS})"),
            opened => opened,
        }
    }

    fn rename(&mut self, quoted: &mut Ident, flags: Vec<String>) {
        let reference = Reference { location: quoted.value.clone(), flags };
        let plain = vortex_store::redact(&reference.location).into_owned();
        let mut names = [plain.clone()].into_iter().chain((2..).map(|n| format!("{plain} ({n})")));
        let name = names.find(|name| self.by_name.get(name).is_none_or(|it| *it == reference));
        quoted.value = name.unwrap_or_default();
        self.by_name.insert(quoted.value.clone(), reference);
    }
}

impl VisitorMut for Tables {
    type Break = anyhow::Error;

    fn pre_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<Self::Break> {
        if let TableFactor::Table { name, args, .. } = table
            && let Some(name) = quoted(name)
        {
            match flags(args.take().map(|it| it.args).unwrap_or_default()) {
                Ok(flags) => self.rename(name, flags),
                Err(error) => return ControlFlow::Break(error),
            }
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_statement(&mut self, statement: &mut Statement) -> ControlFlow<Self::Break> {
        let name = match statement {
            Statement::Insert(insert) => match &mut insert.table {
                TableObject::TableName(name) => quoted(name),
                _ => None,
            },
            Statement::ExplainTable { table_name, .. } => quoted(table_name),
            _ => None,
        };
        name.into_iter().for_each(|name| self.rename(name, Vec::new()));
        ControlFlow::Continue(())
    }
}

fn quoted(name: &mut ObjectName) -> Option<&mut Ident> {
    match &mut name.0[..] {
        [ObjectNamePart::Identifier(name)] if name.quote_style.is_some() => Some(name),
        _ => None,
    }
}

/// Each argument is a flag, and perhaps a space and its value.
fn flags(arguments: Vec<FunctionArg>) -> Result<Vec<String>> {
    let mut flags = Vec::new();
    for argument in arguments {
        let FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Value(flag))) = argument else {
            bail!(FLAGS);
        };
        flags.extend(flag.into_string().context(FLAGS)?.splitn(2, ' ').map(String::from));
    }
    Ok(flags)
}
