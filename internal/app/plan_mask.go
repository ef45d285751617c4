package app

import "reflect"

// rewriteTexts returns a copy of a report with every text in it rewritten, so that no field, present or
// to come, escapes masking. Left alone are enumerations and the fields that name a part of the pipeline.
func rewriteTexts[T any](report T, rewrite func(string) string) T {
	rewriteValue(reflect.ValueOf(&report).Elem(), rewrite)
	return report
}

func rewriteValue(v reflect.Value, rewrite func(string) string) {
	switch {
	case !v.CanSet():
	case v.Type() == reflect.TypeFor[string]():
		v.SetString(rewrite(v.String()))
	case v.Kind() == reflect.Slice && v.Len() > 0:
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for i := range v.Len() {
			rewriteValue(v.Index(i), rewrite)
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if name := v.Type().Field(i).Name; name != "Pipeline" && name != "Path" && name != "Type" && name != "Kind" {
				rewriteValue(v.Field(i), rewrite)
			}
		}
	}
}
