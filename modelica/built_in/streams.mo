
package 'streams' "For flatten/external_known.c"
  impure function print
    input String text;
  external "C" ModelicaFormatMessage("%s\n", text)
    annotation(Include = "#include <ModelicaUtilities.h>");
  end print;
end 'streams';
