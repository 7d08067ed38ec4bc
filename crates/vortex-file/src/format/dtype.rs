//! The dtype of a file, to and from its FlatBuffer.

use flatbuffers::{FlatBufferBuilder, WIPOffset};
use vortex_array_core::{
    DType, DecimalType, Error, ErrorKind, ExtensionType, Field, Limits, PType, Result, bail, ensure,
};

use super::file_generated::*;
use super::{finished, too_deep, verified_sharing};

pub(crate) fn encode(dtype: &DType) -> Result<Vec<u8>> {
    let mut builder = FlatBufferBuilder::new();
    let root = write(&mut builder, dtype)?;
    Ok(finished(builder, root))
}

pub(crate) fn decode(bytes: &[u8], limits: &Limits) -> Result<DType> {
    // Vortex writes equal dtypes once, so only the limit on columns bounds what the bytes stand for.
    const BYTES_PER_COLUMN: usize = 16;
    let shared_bytes = limits.max_columns.saturating_mul(BYTES_PER_COLUMN);
    let root = verified_sharing::<TypeNode>(bytes, "dtype", limits, shared_bytes)?;
    Reader { limits, fields: 0 }.read(root, 1)
}

fn write<'a>(out: &mut FlatBufferBuilder<'a>, dtype: &DType) -> Result<WIPOffset<TypeNode<'a>>> {
    let nullable = dtype.is_nullable();
    let mut simple = || SimpleType::create(out, &SimpleTypeArgs { nullable }).as_union_value();
    let (kind_type, kind) = match dtype {
        DType::Bool(_) => (TypeKind::Bool, simple()),
        DType::Utf8(_) => (TypeKind::Utf8, simple()),
        DType::Binary(_) => (TypeKind::Binary, simple()),
        DType::Null => {
            (TypeKind::Null, OpaqueType::create(out, &OpaqueTypeArgs {}).as_union_value())
        }
        DType::Primitive(ptype, _) => {
            let args = NumberTypeArgs { ptype: *ptype as u8, nullable };
            (TypeKind::Primitive, NumberType::create(out, &args).as_union_value())
        }
        DType::Decimal(decimal, _) => {
            let (precision, scale) = (decimal.precision(), decimal.scale());
            let args = ScaledTypeArgs { precision, scale, nullable };
            (TypeKind::Decimal, ScaledType::create(out, &args).as_union_value())
        }
        DType::Struct(fields, _) => {
            let names: Vec<_> = fields.iter().map(|field| out.create_string(&field.name)).collect();
            let types = fields.iter().map(|field| write(out, &field.dtype));
            let types = types.collect::<Result<Vec<_>>>()?;
            let (names, types) = (Some(out.create_vector(&names)), Some(out.create_vector(&types)));
            let args = RecordTypeArgs { names, types, nullable };
            (TypeKind::Struct, RecordType::create(out, &args).as_union_value())
        }
        DType::List(element, _) => {
            let args = SequenceTypeArgs { element: Some(write(out, element)?), nullable };
            (TypeKind::List, SequenceType::create(out, &args).as_union_value())
        }
        DType::FixedSizeList(element, size, _) => {
            let args = TupleTypeArgs { element: Some(write(out, element)?), size: *size, nullable };
            (TypeKind::FixedSizeList, TupleType::create(out, &args).as_union_value())
        }
        DType::Map { entry, keys_sorted, .. } => {
            let Some([key, value]) = entry.fields() else { bail!("{entry} is no map entry") };
            let (key, value) = (Some(write(out, &key.dtype)?), Some(write(out, &value.dtype)?));
            let args = PairsTypeArgs { key, value, keys_sorted: *keys_sorted, nullable };
            (TypeKind::Map, PairsType::create(out, &args).as_union_value())
        }
        DType::Extension(extension) => {
            let args = NamedTypeArgs {
                id: Some(out.create_string(extension.id())),
                storage: Some(write(out, extension.storage())?),
                // Vortex refuses an absent vector, so an empty one is written too.
                metadata: Some(out.create_vector(extension.metadata())),
            };
            (TypeKind::Extension, NamedType::create(out, &args).as_union_value())
        }
        _ => return Err(Error::unsupported(format_args!("files cannot hold {dtype}"))),
    };
    Ok(TypeNode::create(out, &TypeNodeArgs { kind_type, kind: Some(kind) }))
}

struct Reader<'a> {
    limits: &'a Limits,
    fields: usize,
}

impl Reader<'_> {
    fn read(&mut self, node: TypeNode<'_>, depth: usize) -> Result<DType> {
        if depth > self.limits.max_nesting {
            return Err(too_deep("dtype", self.limits));
        }
        Ok(if node.kind_as_null().is_some() {
            DType::Null
        } else if let Some(simple) = node.kind_as_bool() {
            DType::Bool(simple.nullable().into())
        } else if let Some(simple) = node.kind_as_utf_8() {
            DType::Utf8(simple.nullable().into())
        } else if let Some(simple) = node.kind_as_binary() {
            DType::Binary(simple.nullable().into())
        } else if let Some(number) = node.kind_as_primitive() {
            DType::Primitive(PType::from_wire(number.ptype())?, number.nullable().into())
        } else if let Some(scaled) = node.kind_as_decimal() {
            let decimal = DecimalType::new(scaled.precision(), scaled.scale())?;
            DType::Decimal(decimal, scaled.nullable().into())
        } else if let Some(record) = node.kind_as_struct() {
            DType::Struct(self.read_fields(record, depth)?.into(), record.nullable().into())
        } else if let Some(list) = node.kind_as_list() {
            DType::List(self.read(list.element(), depth + 1)?.into(), list.nullable().into())
        } else if let Some(list) = node.kind_as_fixed_size_list() {
            let element = self.read(list.element(), depth + 1)?;
            DType::FixedSizeList(element.into(), list.size(), list.nullable().into())
        } else if let Some(map) = node.kind_as_map() {
            let (key, value) =
                (self.read(map.key(), depth + 1)?, self.read(map.value(), depth + 1)?);
            DType::map(key, value, map.keys_sorted(), map.nullable().into())
        } else if let Some(named) = node.kind_as_extension() {
            let metadata = named.metadata().map_or(&[][..], |metadata| metadata.bytes());
            ExtensionType::new(named.id(), self.read(named.storage(), depth + 1)?, metadata).into()
        } else {
            return Err(unsupported(node.kind_type()));
        })
    }

    fn read_fields(&mut self, record: RecordType<'_>, depth: usize) -> Result<Vec<Field>> {
        let (names, types) =
            (record.names().unwrap_or_default(), record.types().unwrap_or_default());
        ensure!(names.len() == types.len(), "{} names for {} fields", names.len(), types.len());
        self.fields += names.len();
        if self.fields > self.limits.max_columns {
            let message = format_args!("there are more than {} columns", self.limits.max_columns);
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let fields = names.iter().zip(types).map(|(name, node)| match self.read(node, depth + 1) {
            Ok(dtype) => Ok(Field::new(name, dtype)),
            Err(error) if depth == 1 => Err(error.context(format_args!("column {name:?}"))),
            Err(error) => Err(error),
        });
        fields.collect()
    }
}

fn unsupported(kind: TypeKind) -> Error {
    match kind {
        TypeKind::Variant => Error::unsupported("the variant dtype is not supported"),
        TypeKind::Union => Error::unsupported("the union dtype is not supported"),
        _ => Error::unsupported(format_args!("dtype number {} is not known", kind.0)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Structs within structs, in each of which all the fields are one shared node.
    fn nested(innermost: TypeKind, depth: usize, fields: usize) -> Vec<u8> {
        let mut out = FlatBufferBuilder::new();
        let kind = Some(OpaqueType::create(&mut out, &OpaqueTypeArgs {}).as_union_value());
        let mut node = TypeNode::create(&mut out, &TypeNodeArgs { kind_type: innermost, kind });
        let name = out.create_string("x");
        for _ in 0..depth {
            let names = Some(out.create_vector(&vec![name; fields]));
            let types = Some(out.create_vector(&vec![node; fields]));
            let record =
                RecordType::create(&mut out, &RecordTypeArgs { names, types, nullable: false });
            let args =
                TypeNodeArgs { kind_type: TypeKind::Struct, kind: Some(record.as_union_value()) };
            node = TypeNode::create(&mut out, &args);
        }
        finished(out, node)
    }

    #[test]
    fn a_variant_is_refused_by_name() {
        let error = decode(&nested(TypeKind::Variant, 1, 1), &Limits::default()).unwrap_err();
        assert_eq!(error.to_string(), "column \"x\": the variant dtype is not supported");
        assert_eq!(error.kind(), ErrorKind::Unsupported);
    }

    #[test]
    fn depth_and_shared_nodes_are_bounded() {
        let read =
            |depth, fields| decode(&nested(TypeKind::Null, depth, fields), &Limits::default());
        assert!(read(63, 1).is_ok());
        assert!(read(3, 20).is_ok(), "Vortex shares equal dtypes");
        assert_eq!(read(64, 1).unwrap_err().kind(), ErrorKind::Limit);
        assert!(read(60, 2).unwrap_err().to_string().starts_with("the dtype is broken"));
    }
}
