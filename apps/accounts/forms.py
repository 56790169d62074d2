from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm
from django.contrib.auth.validators import UnicodeUsernameValidator

from apps.accounts.models import Role
from apps.accounts.services.tokens import DEFAULT_DAYS, MOST_DAYS


class SignInForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {
        "invalid_login": "The user name or the password is wrong. Capital letters matter in both."
    }


class NewPasswordForm(PasswordChangeForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        del self.fields["old_password"].widget.attrs["autofocus"]
        self.fields["new_password1"].help_text = "At least 10 characters, not common, and unlike your user name."

    def clean_new_password1(self) -> str:
        if self.cleaned_data["new_password1"] == self.cleaned_data.get("old_password"):
            raise forms.ValidationError("The new password must differ from the old one.")
        return self.cleaned_data["new_password1"]


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What will use it, such as “Spectrometer laptop”.")
    days = forms.IntegerField(
        label="Days until it expires", min_value=1, max_value=MOST_DAYS, initial=DEFAULT_DAYS, required=False
    )
    read_only = forms.BooleanField(
        label="Access",
        required=False,
        widget=forms.Select(choices=[("false", "Read and change"), ("true", "Read only")]),
    )

    def clean_days(self) -> int:
        return self.cleaned_data["days"] or DEFAULT_DAYS


class NewUserForm(forms.Form):
    username = forms.CharField(label="User name", max_length=150, validators=[UnicodeUsernameValidator()])
    roles = forms.MultipleChoiceField(choices=Role.choices, error_messages={"required": "Choose at least one role."})
