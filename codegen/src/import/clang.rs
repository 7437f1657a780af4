//! libclang, loaded at run time, behind safe types.
//!
//! Each `unsafe` block here passes libclang values that it has made, and whose unit the lifetimes keep.
#![allow(non_upper_case_globals, reason = "the constants are libclang's")]

use std::ffi::{CStr, CString, OsString};
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::path::PathBuf;
use std::ptr;

use clang_sys::*;

use crate::diagnostic::{Diagnostic, Origin};

/// Parsed headers. They are of use only on the thread that parsed them.
pub(super) struct Unit {
    index: CXIndex,
    unit: CXTranslationUnit,
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(CXCursor, PhantomData<&'a Unit>);

#[derive(Clone, Copy)]
pub(super) struct Ty<'a>(CXType, PhantomData<&'a Unit>);

fn text(string: CXString) -> String {
    // SAFETY: the string is null or a C string until it is disposed of.
    unsafe {
        let bytes = clang_getCString(string);
        let text =
            if bytes.is_null() { String::new() } else { CStr::from_ptr(bytes).to_string_lossy().into() };
        clang_disposeString(string);
        text
    }
}

fn load() -> Result<(), Diagnostic> {
    let missing = |cause: &str| {
        Diagnostic::error(&Origin::Unknown, format_args!("`import` reads headers with libclang 9 or later: {cause}")).help(
            "install libclang-dev on Debian or Ubuntu, clang-libs on Fedora, or libclang from conda-forge, or set LIBCLANG_PATH",
        )
    };
    clang_sys::load().map_err(|cause| missing(&cause))?;
    if clang_Cursor_isAnonymousRecordDecl::is_loaded() { Ok(()) } else { Err(missing("this one is older")) }
}

impl Unit {
    /// A declaration that libclang cannot read is marked as invalid, and the rest are still there.
    pub fn parse(flags: &[OsString]) -> Result<Self, Diagnostic> {
        load()?;
        let own = ["-ferror-limit=0", "-w", "-fdouble-square-bracket-attributes"].map(OsString::from);
        let flags =
            Vec::from_iter(own.iter().chain(flags).filter_map(|it| CString::new(it.as_encoded_bytes()).ok()));
        let (flags, name) = (Vec::from_iter(flags.iter().map(|flag| flag.as_ptr())), c"layergen.c".as_ptr());
        let mut file = CXUnsavedFile { Filename: name, Contents: c"".as_ptr(), Length: 0 };
        let options = CXTranslationUnit_DetailedPreprocessingRecord
            | CXTranslationUnit_SkipFunctionBodies
            | CXTranslationUnit_KeepGoing;
        // SAFETY: the strings outlive the call, and the counts are theirs.
        let parsed = unsafe {
            let index = clang_createIndex(0, 0);
            let unit = clang_parseTranslationUnit(
                index,
                name,
                flags.as_ptr(),
                flags.len() as i32,
                &raw mut file,
                1,
                options,
            );
            Self { index, unit }
        };
        if parsed.unit.is_null() {
            return Err(Diagnostic::error(
                &Origin::Unknown,
                "libclang could not read the headers with these flags",
            ));
        }
        Ok(parsed)
    }

    /// All that the headers declare or define, in their order.
    pub fn items(&self) -> Vec<Cursor<'_>> {
        // SAFETY: see the top of the file.
        Cursor(unsafe { clang_getTranslationUnitCursor(self.unit) }, PhantomData).children()
    }

    /// The words of a macro, after its name.
    pub fn body_of(&self, definition: Cursor<'_>) -> Vec<String> {
        let (mut tokens, mut count) = (ptr::null_mut(), 0);
        // SAFETY: there are this many tokens until they are disposed of.
        unsafe {
            clang_tokenize(self.unit, clang_getCursorExtent(definition.0), &raw mut tokens, &raw mut count);
            let all = (1..count as usize).map(|place| *tokens.add(place));
            let words = all.filter(|&token| clang_getTokenKind(token) != CXToken_Comment);
            let body = words.map(|token| text(clang_getTokenSpelling(self.unit, token))).collect();
            clang_disposeTokens(self.unit, tokens, count);
            body
        }
    }

    /// The first thing that libclang could not read.
    pub fn first_error(&self) -> Option<String> {
        // SAFETY: each diagnostic is disposed of after its last use.
        (0..unsafe { clang_getNumDiagnostics(self.unit) }).find_map(|place| unsafe {
            let diagnostic = clang_getDiagnostic(self.unit, place);
            let is_error = clang_getDiagnosticSeverity(diagnostic) >= CXDiagnostic_Error
                && place_of(clang_getDiagnosticLocation(diagnostic)).1 > 0;
            let message = text(clang_formatDiagnostic(diagnostic, CXDiagnostic_DisplaySourceLocation));
            clang_disposeDiagnostic(diagnostic);
            is_error.then_some(message)
        })
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        // SAFETY: no cursor outlives the unit, and a null one is ignored.
        unsafe {
            clang_disposeTranslationUnit(self.unit);
            clang_disposeIndex(self.index);
        }
    }
}

fn place_of(location: CXSourceLocation) -> (PathBuf, u32) {
    let (mut file, mut line) = (ptr::null_mut(), 0);
    // SAFETY: the places for the answers are writable or null.
    unsafe {
        clang_getExpansionLocation(location, &raw mut file, &raw mut line, ptr::null_mut(), ptr::null_mut());
        (text(clang_getFileName(file)).into(), line)
    }
}

/// Defines methods that each ask libclang one thing about `self`, which they call by the given name.
macro_rules! questions {
    ($it:ident: $($(#[$doc:meta])* $name:ident -> $answer:ty = $call:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(self) -> $answer {
            let $it = self.0;
            // SAFETY: see the top of the file.
            unsafe { $call }
        }
    )*};
}

impl<'a> Cursor<'a> {
    questions! { it:
        kind -> CXCursorKind = clang_getCursorKind(it);
        name -> String = text(clang_getCursorSpelling(it));
        /// Its name in the library, which an `asm` label decides.
        symbol -> String = text(clang_Cursor_getMangling(it));
        /// As C would declare it, with its attributes.
        printed -> String = text(clang_getCursorPrettyPrinted(it, ptr::null_mut()));
        /// The file and the line.
        place -> (PathBuf, u32) = place_of(clang_getCursorLocation(it));
        ty -> Ty<'a> = Ty(clang_getCursorType(it), PhantomData);
        typedef_target -> Ty<'a> = Ty(clang_getTypedefDeclUnderlyingType(it), PhantomData);
        enum_integer -> Ty<'a> = Ty(clang_getEnumDeclIntegerType(it), PhantomData);
        signed_value -> i64 = clang_getEnumConstantDeclValue(it);
        unsigned_value -> u64 = clang_getEnumConstantDeclUnsignedValue(it);
        is_invalid -> bool = clang_isInvalidDeclaration(it) != 0;
        is_static -> bool = clang_getCursorLinkage(it) == CXLinkage_Internal;
        takes_arguments -> bool = clang_Cursor_isMacroFunctionLike(it) != 0;
        /// Of a member, in bits.
        offset -> Option<u64> = clang_Cursor_getOffsetOfField(it).try_into().ok();
        /// `None` unless it is a bit-field.
        width -> Option<u8> = clang_getFieldDeclBitWidth(it).try_into().ok();
        /// Of a function.
        parameters -> Vec<Self> = (0..clang_Cursor_getNumArguments(it).max(0).cast_unsigned())
            .map(|place| Self(clang_Cursor_getArgument(it, place), PhantomData))
            .collect();
    }

    pub fn children(self) -> Vec<Self> {
        extern "C" fn visit(child: CXCursor, _: CXCursor, all: CXClientData) -> CXChildVisitResult {
            // SAFETY: it is the list below.
            unsafe { &mut *all.cast::<Vec<CXCursor>>() }.push(child);
            CXChildVisit_Continue
        }
        let mut all = Vec::<CXCursor>::new();
        // SAFETY: `visit` takes this list.
        unsafe { clang_visitChildren(self.0, visit, (&raw mut all).cast()) };
        all.into_iter().map(|child| Self(child, PhantomData)).collect()
    }
}

impl PartialEq for Cursor<'_> {
    fn eq(&self, other: &Self) -> bool {
        // SAFETY: see the top of the file.
        unsafe { clang_equalCursors(self.0, other.0) != 0 }
    }
}

impl Eq for Cursor<'_> {}

impl Hash for Cursor<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // SAFETY: see the top of the file.
        unsafe { clang_hashCursor(self.0) }.hash(state);
    }
}

impl<'a> Ty<'a> {
    questions! { it:
        spelling -> String = text(clang_getTypeSpelling(it));
        /// With no typedef in it.
        canonical -> Self = Self(clang_getCanonicalType(it), PhantomData);
        is_const -> bool = clang_isConstQualifiedType(clang_getCanonicalType(it)) != 0;
        /// The definition, if there is one.
        declaration -> Cursor<'a> = Cursor(clang_getTypeDeclaration(it), PhantomData);
        pointee -> Self = Self(clang_getPointeeType(it), PhantomData);
        element -> Self = Self(clang_getArrayElementType(it), PhantomData);
        length -> Option<u32> = clang_getArraySize(it).try_into().ok();
        size -> Option<u64> = clang_Type_getSizeOf(it).try_into().ok();
        align -> Option<u64> = clang_Type_getAlignOf(it).try_into().ok();
        result -> Self = Self(clang_getResultType(it), PhantomData);
        /// Also true of a function that has no prototype.
        is_variadic -> bool = clang_isFunctionTypeVariadic(it) != 0;
        has_usual_convention -> bool = clang_getFunctionTypeCallingConv(it) == CXCallingConv_C;
        /// As they are written, so an array is no pointer yet.
        parameters -> Vec<Self> = (0..clang_getNumArgTypes(it).max(0).cast_unsigned())
            .map(|place| Self(clang_getArgType(it, place), PhantomData))
            .collect();
    }

    pub fn kind(self) -> CXTypeKind {
        self.0.kind
    }

    /// The same type without `struct`, `__typeof__` and the like around it.
    pub fn plain(self) -> Self {
        match self.kind() {
            // SAFETY: see the top of the file.
            CXType_Elaborated => Self(unsafe { clang_Type_getNamedType(self.0) }, PhantomData).plain(),
            CXType_Unexposed | CXType_Attributed => self.canonical(),
            _ => self,
        }
    }

    pub fn is_array(self) -> bool {
        matches!(
            self.canonical().kind(),
            CXType_ConstantArray | CXType_IncompleteArray | CXType_VariableArray
        )
    }

    pub fn is_function(self) -> bool {
        matches!(self.canonical().kind(), CXType_FunctionProto | CXType_FunctionNoProto)
    }

    /// Of a struct or a union, the unnamed ones too.
    pub fn members(self) -> Vec<Cursor<'a>> {
        extern "C" fn visit(member: CXCursor, all: CXClientData) -> CXVisitorResult {
            // SAFETY: it is the list below.
            unsafe { &mut *all.cast::<Vec<CXCursor>>() }.push(member);
            CXVisit_Continue
        }
        let mut all = Vec::<CXCursor>::new();
        // SAFETY: `visit` takes this list.
        unsafe { clang_Type_visitFields(self.canonical().0, visit, (&raw mut all).cast()) };
        all.into_iter().map(|member| Cursor(member, PhantomData)).collect()
    }
}
