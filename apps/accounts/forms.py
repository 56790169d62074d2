from django import forms
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.validators import UnicodeUsernameValidator

from apps.accounts.models import Role


class SignInForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {
        "invalid_login": "The user name or the password is wrong. Capital letters matter in both."
    }


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What will use it, such as “Spectrometer laptop”.")


class NewUserForm(forms.Form):
    username = forms.CharField(label="User name", max_length=150, validators=[UnicodeUsernameValidator()])
    roles = forms.MultipleChoiceField(choices=Role.choices, error_messages={"required": "Choose at least one role."})
